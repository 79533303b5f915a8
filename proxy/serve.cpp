#include <algorithm>

#include "proxy/net/authority.hpp"
#include "proxy/proxy.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr Patience when_out_of_descriptors{50};

// One of the limited number of open connections.
class ConnectionSlot {
public:
    explicit ConnectionSlot(Context& context) : context_(&context) { ++context.connections; }
    ConnectionSlot(ConnectionSlot&& other) noexcept : context_(std::exchange(other.context_, nullptr)) {}
    ~ConnectionSlot() {
        if (context_ == nullptr) return;
        --context_->connections;
        context_->connection_closed.notify();
    }

private:
    Context* context_;
};

Task<> serve_connection(Context& context, Fd socket, const policy::Forward* forward, ConnectionSlot slot) {
    const ConnectionSlot held = std::move(slot);
    send_without_delay(socket.get());
    if (forward != nullptr) co_return co_await serve_forward(context, std::move(socket), *forward);
    co_await serve_web_client(context, std::move(socket));
}

// Past the limit, connections wait in the kernel's queue. They are still read, and recorded, if the run ends first.
Task<> accept_connections(Context& context, Fd fd, const policy::Forward* forward) {
    Socket listener(context.loop, std::move(fd));
    for (;;) {
        while (context.connections >= context.limits.connections) co_await context.connection_closed.wait();
        context.loop.require_no_failure();
        Fd socket(::accept4(listener.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (socket) {
            context.loop.spawn(serve_connection(context, std::move(socket), forward, ConnectionSlot(context)));
        } else if (errno == EAGAIN) {
            co_await listener.readable();
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            co_await pause_for(context.loop, when_out_of_descriptors);
        } else if (errno != ECONNABORTED) {
            throw SystemError(errno, "the proxy cannot accept a connection");
        }
    }
}

Task<> serve_listener(Context& context, Fd listener) {
    const Endpoint endpoint = local_endpoint(listener.get());
    if (endpoint == Endpoint{std::string(capture_address), dns_port}) return serve_dns(context, std::move(listener));
    const auto forward = std::ranges::find(context.policy.forward, endpoint.port, &policy::Forward::port);
    const bool is_web = forward == context.policy.forward.end() || context.addresses.web_endpoints().contains(endpoint);
    return accept_connections(context, std::move(listener), is_web ? nullptr : &*forward);
}

}  // namespace

void serve(const policy::Policy& policy, const Upstreams& upstreams, audit::Log& log,
           const std::function<Handover(const Trust&)>& meet_sandbox, const Limits& limits) {
    Authority authority;
    Handover handover = meet_sandbox(authority.trust());

    const Upstreams::Settings& settings = upstreams.settings();
    Context context{policy, settings, limits, Recorder(log, settings.screen, limits.audit_bytes),
                    Tls(authority, settings.extra_roots)};
    for (Fd& listener : handover.listeners) context.loop.spawn(serve_listener(context, std::move(listener)));
    context.loop.spawn(record_sightings(context, std::move(handover.sightings)));
    context.loop.run();
}

}  // namespace cordon::proxy
