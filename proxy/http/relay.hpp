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
    WholeBody* body = nullptr;  // if null, the client's body is streamed
    // Whether the upstream gets a token with this or any other request. If so, its whole reply must be screened.
    bool upstream_gets_a_token = true;
    bool body_is_screened = false;
    bool signed_url = false;        // the query is a credential, and stays out of the audit
    bool reply_stays_here = false;  // it never reaches the agent, and so is not screened
    bool slow = false;              // the reply may take minutes to begin
};

// Lets a route inspect or change a reply. It sees the body after decoding and before tokens are masked.
class ReplyFilter {
public:
    enum class Reading { unchanged, in_pieces, whole, dropped };

    virtual ~ReplyFilter() = default;
    virtual Reading on_head(Head& /*head*/) { return Reading::unchanged; }
    // May change the piece, or throw a Fault.
    virtual void on_body(std::string& /*piece*/, bool /*last*/) {}
    // Whether the body so far is known to be complete.
    [[nodiscard]] virtual bool has_all() const { return false; }
    // Returns what to append to a streamed reply that breaks off, so that the client sees the error.
    [[nodiscard]] virtual std::string stream_error(const std::string& /*error*/) const { return ""; }
    virtual void on_end(model::Delivery /*delivery*/, audit::Response& /*record*/) {}
};

// Checks the address, records the request, adds the credentials, sends it, and passes the reply through the filter and
// the screen to the exchange's sink. If that fails it throws a Refusal, after recording why.
Task<> relay(Exchange& exchange, Outbound& outbound, ReplyFilter& filter);

}  // namespace cordon::proxy
