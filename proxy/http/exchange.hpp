#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "policy/rules/routes.hpp"
#include "proxy/context.hpp"
#include "proxy/http/connection.hpp"

namespace cordon::proxy {

// A body that must be in memory all at once to be checked. It counts towards the limits on such bodies.
class WholeBody {
public:
    explicit WholeBody(Context& context) : context_(context) {}
    WholeBody(const WholeBody&) = delete;
    WholeBody& operator=(const WholeBody&) = delete;
    ~WholeBody() { release(); }

    // Call before or right after `bytes` grows to `size`. Throws a Refusal past a limit.
    void allow(std::uint64_t size);
    void release();

    std::string bytes;

private:
    Context& context_;
    std::size_t counted_ = 0;
};

// Where a reply goes.
class Sink {
public:
    virtual ~Sink() = default;

    // The head is not sent until the first write().
    virtual void start(Head head, std::optional<std::uint64_t> length) = 0;
    virtual Task<> write(std::string_view piece, bool last) = 0;
};

// Stores the reply to a request that the proxy itself made.
class KeptReply final : public Sink {
public:
    explicit KeptReply(Context& context) : body(context) {}

    void start(Head reply_head, std::optional<std::uint64_t> length) override;
    Task<> write(std::string_view piece, bool last) override;

    Head head;
    WholeBody body;
};

// One request on its way through the proxy.
struct Exchange {
    Context& context;
    Connection& client;
    Sink& sink;
    policy::HttpRequest request;  // as the agent meant it
    Head head;
    bool has_body = false;  // still to be read from the client
    policy::Routed routed;
    bool recorded = false;
    bool answered = false;  // part of the reply has been sent
};

// Refuses a request for holding the secret called `name`. Does nothing if `name` is empty.
void refuse_secret(const std::string& name);
// Sends "100 Continue" if the client is waiting for it, so call this only once the body is wanted.
Task<> invite_body(Exchange& exchange);
Task<> read_whole_body(Exchange& exchange, WholeBody& body);
Task<> send_reply(Exchange& exchange, unsigned status, std::string_view content_type, std::string_view body);
// Records the request if that is not yet done, and answers in the error format of the service that it was for.
Task<> send_refusal(Exchange& exchange, const Refusal& refusal);
// The audit's word for a route.
std::string route_name(policy::Route route);

}  // namespace cordon::proxy
