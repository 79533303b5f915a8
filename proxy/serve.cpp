#include <algorithm>

#include "proxy/net/authority.hpp"
#include "proxy/proxy.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr Patience when_out_of_descriptors{50};
constexpr Patience when_full{5};
// A client that has only just connected, or had its reply, is probably about to speak.
constexpr Patience least_idle_time{250};

// Each listener has its own count of open connections, so that traffic to one cannot starve another.
struct Room {
    std::size_t taken = 0;
    Signal freed;
};

class ConnectionSlot {
public:
    explicit ConnectionSlot(std::shared_ptr<Room> room) : room_(std::move(room)) { ++room_->taken; }
    ConnectionSlot(ConnectionSlot&&) noexcept = default;
    ~ConnectionSlot() {
        if (!room_) return;
        --room_->taken;
        room_->freed.notify();
    }

private:
    std::shared_ptr<Room> room_;
};

// HTTP lets a server close an idle connection at any time, and clients then open another.
bool close_idle_client(Context& context, const Endpoint& listener) {
    const auto oldest = std::ranges::find_if(context.idle_clients, [&](const IdleClient& client) {
        return local_endpoint(client.socket->fd()).port == listener.port;
    });
    if (oldest == context.idle_clients.end() || Clock::now() - oldest->since < least_idle_time) return false;
    oldest->socket->give_up({Fault::Kind::abandoned, "it was idle, and another connection needed its place"});
    return true;
}

Task<> make_room(Context& context, Socket& listener, Room& room) {
    while (room.taken >= context.limits.connections) {
        if (!context.loop.stopping()) co_await listener.readable();
        if (room.taken < context.limits.connections) break;
        if (context.loop.stopping() || close_idle_client(context, local_endpoint(listener.fd()))) {
            co_await room.freed.wait();
        } else {
            co_await pause_for(context.loop, when_full);
        }
    }
}

Task<> serve_connection(Context& context, Fd socket, const policy::Forward* forward, ConnectionSlot slot) {
    const ConnectionSlot held = std::move(slot);
    send_without_delay(socket.get());
    if (forward != nullptr) co_return co_await serve_forward(context, std::move(socket), *forward);
    co_await serve_web_client(context, std::move(socket));
}

// Past the limit, connections wait in the kernel's queue. They are still read, and recorded, if the run ends first.
Task<> accept_connections(Context& context, Fd fd, const policy::Forward* forward) {
    Socket listener(context.loop, std::move(fd));
    const auto room = std::make_shared<Room>(0, Signal(context.loop));
    for (;;) {
        co_await make_room(context, listener, *room);
        context.loop.require_no_failure();
        Fd socket(::accept4(listener.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (socket) {
            context.loop.spawn(serve_connection(context, std::move(socket), forward, ConnectionSlot(room)));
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

void serve(const policy::Policy& policy, const Upstreams& upstreams, const Secrets& secrets, audit::Log& log,
           const std::function<Handover(const Trust&)>& meet_sandbox, const Limits& limits) {
    Authority authority;
    Handover handover = meet_sandbox(authority.trust());

    const Upstreams::Settings& settings = upstreams.settings();
    Context context{policy,
                    settings,
                    limits,
                    secrets.kept_from_agent,
                    Recorder(log, secrets.all, limits.audit_bytes),
                    Tls(authority, settings.extra_roots)};
    for (Fd& listener : handover.listeners) context.loop.spawn(serve_listener(context, std::move(listener)));
    context.loop.spawn(record_sightings(context, std::move(handover.sightings)));
    context.loop.run();
}

}  // namespace cordon::proxy
