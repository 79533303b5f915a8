#pragma once

#include <string>

#include "model/bill.hpp"
#include "proxy/http/exchange.hpp"

namespace cordon::proxy {

// A request that a route has allowed, as it will be sent.
struct Outbound {
    Destination destination;
    Head head;
    policy::Verdict verdict;
    Credential* credential = nullptr;
    WholeBody* body = nullptr;  // without one, the client's body is passed on as it comes
    // The upstream has been given a token, now or at some other time, so nothing that it sends may pass unread.
    bool knows_a_secret = true;
    bool body_is_screened = false;
    bool signed_url = false;  // the query is a credential, and stays out of the audit
    bool slow = false;        // the reply may take minutes to begin
};

// A route's part in a reply. It sees the body decoded, and before the screen does.
class ReplyFilter {
public:
    enum class Reading { unchanged, in_pieces, whole, dropped };

    virtual ~ReplyFilter() = default;
    virtual Reading on_head(Head& /*head*/) { return Reading::unchanged; }
    // May change the piece, or throw a Fault.
    virtual void on_body(std::string& /*piece*/, bool /*last*/) {}
    // Whether the body so far is known to be all of it.
    [[nodiscard]] virtual bool has_all() const { return false; }
    // What to tell a client whose reply breaks off.
    [[nodiscard]] virtual std::string stream_error(const std::string& /*error*/) const { return ""; }
    virtual void on_end(model::Delivery /*delivery*/, audit::Response& /*record*/) {}
};

// Checks the address, records the request, adds the credentials, sends it, and passes the reply through the filter and
// the screen to the exchange's sink. If that fails it throws a Refusal, after recording why.
Task<> relay(Exchange& exchange, Outbound& outbound, ReplyFilter& filter);

}  // namespace cordon::proxy
