#include <algorithm>

#include "proxy/capture/listeners.hpp"
#include "proxy/credentials/live_secrets.hpp"
#include "proxy/proxy.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr Timeout when_out_of_descriptors{50};
constexpr Timeout when_full{5};
// A client that has only just connected or had its reply is probably about to send, so it is not closed as idle.
constexpr Timeout least_idle_time{250};

// Each listener has its own count of open connections, so that traffic to one cannot starve another.
struct ConnectionCount {
    std::size_t taken = 0;
    Signal freed;
};

class ConnectionSlot {
public:
    explicit ConnectionSlot(std::shared_ptr<ConnectionCount> room) : room_(std::move(room)) { ++room_->taken; }
    ConnectionSlot(ConnectionSlot&&) noexcept = default;
    ~ConnectionSlot() {
        if (!room_) return;
        --room_->taken;
        room_->freed.notify();
    }

private:
    std::shared_ptr<ConnectionCount> room_;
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

Task<> wait_for_free_slot(Context& context, Socket& listener, ConnectionCount& room) {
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

using Service = std::function<Task<>(Fd socket)>;

Task<> serve_connection(Service service, Fd socket, ConnectionSlot slot) {
    const ConnectionSlot held = std::move(slot);
    send_without_delay(socket.get());
    co_await service(std::move(socket));
}

// Past the limit, connections wait in the kernel's queue. They are still read, and recorded, if the run ends first.
Task<> accept_connections(Context& context, Fd fd, Service service) {
    Socket listener(context.loop, std::move(fd));
    const auto room = std::make_shared<ConnectionCount>(0, Signal(context.loop));
    for (;;) {
        co_await wait_for_free_slot(context, listener, *room);
        context.loop.require_no_failure();
        Fd socket(::accept4(listener.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (socket) {
            context.loop.spawn(serve_connection(service, std::move(socket), ConnectionSlot(room)));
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
    return accept_connections(context, std::move(listener), [&context, forward, is_web](Fd socket) {
        return is_web ? serve_web_client(context, std::move(socket))
                      : serve_forward(context, std::move(socket), *forward);
    });
}

Task<> serve_host_listener(Context& context, Fd listener, Socket& init) {
    const auto published =
        std::ranges::find(context.policy.publish, local_endpoint(listener.get()).port, &policy::Published::port);
    return accept_connections(context, std::move(listener), [&context, published, &init](Fd socket) {
        return serve_published(context, std::move(socket), *published, init);
    });
}

}  // namespace

void serve(const ProxySetup& setup, Authority& authority, ChannelToInit init) {
    init.send(authority.trust());
    auto first = init.receive();
    // Without listeners the sandbox was never built, and the supervisor knows why.
    if (!first) return;
    setup.log.take_over();

    const auto tokens = screen_for_tokens(setup.settings);
    Credentials described = make_credentials(setup.policy, setup.settings);
    Context context{setup.policy,
                    setup.settings,
                    setup.limits,
                    setup.credentials != nullptr ? *setup.credentials : described,
                    *tokens,
                    setup.kept_from_agent,
                    Recorder(setup.log, setup.all_secrets, setup.limits.audit_bytes, setup.policy.phase),
                    Tls(authority, setup.settings.roots),
                    LiveSecrets(setup.secret_files, *tokens, {&setup.all_secrets, &setup.kept_from_agent})};
    auto& listeners = std::get<Listeners>(*first);
    for (Fd& listener : listeners.sockets) context.loop.spawn(serve_listener(context, std::move(listener)));
    std::optional<Socket> inner_sockets;
    if (listeners.inner_sockets) inner_sockets.emplace(context.loop, std::move(listeners.inner_sockets));
    for (Fd& listener : listeners.published)
        context.loop.spawn(serve_host_listener(context, std::move(listener), inner_sockets.value()));
    context.loop.spawn(record_attempts(context, init.release()));
    context.loop.run();
}

}  // namespace cordon::proxy
