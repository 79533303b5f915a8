// Connections whose bytes the proxy does not read: forwarded ports, published ports and tunnels.
#include <fmt/format.h>
#include "policy/rules/network.hpp"
#include "proxy/capture/addresses.hpp"
#include "proxy/capture/messages.hpp"
#include "proxy/net/hello.hpp"
#include "proxy/net/splice.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

// One connection between the agent and something outside, from its record to its response.
class RawConnection {
public:
    RawConnection(Context& context, audit::Connect connect) : context_(context), record_{.host = connect.host} {
        record_.request = context.recorder.add(std::move(connect));
    }

    // `unread` came from the agent already. Its bytes pass unread, unless they hold a known secret.
    Task<> carry(Stream& agent, Stream& outside, std::string unread) {
        StreamScreen screen(context_.kept_from_agent);
        SpliceEnd from_agent{.stream = agent, .unread = std::move(unread)};
        from_agent.filter = [&](std::string& piece) {
            SecretNames found;
            screen.pass(piece, true, found);
            if (found.empty()) return;
            context_.recorder.add(audit::Screened{*found.begin(), "a forwarded connection"});
            throw Fault(Fault::Kind::abandoned, "the agent sent the secret in " + *found.begin());
        };
        SpliceEnd from_outside{outside};
        const auto fault = co_await splice(context_.loop, from_agent, from_outside);
        record_.bytes_sent = from_agent.bytes;
        record_.bytes_received = from_outside.bytes;
        // Clients often end a connection with a reset, which is no trouble.
        if (fault && fault->kind() != Fault::Kind::broken && !context_.loop.stopping()) record_.error = fault->what();
    }

    void fail(Stream& client, std::string why) {
        record_.error = std::move(why);
        client.reset_on_close();
    }

    void close() {
        record_.milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - began_).count();
        context_.recorder.add(std::move(record_));
    }

private:
    Context& context_;
    audit::Response record_;
    Clock::time_point began_ = Clock::now();
};

Task<InnerSockets> take_sockets(Socket& init) {
    while (!is_readable(init.fd())) co_await init.readable();
    auto message = receive_message<std::variant<InnerSockets>>(init.fd());
    if (!message) throw Fault(Fault::Kind::abandoned, "the run ended");
    send_message(init.fd(), std::variant<Done>());
    co_return std::get<InnerSockets>(std::move(*message));
}

// A server that listens on "localhost" may have either address.
Task<std::unique_ptr<Connection>> connect_inside(Context& context, Socket& init, std::uint16_t port) {
    InnerSockets sockets = co_await take_sockets(init);
    const std::array<Endpoint, 2> endpoints{{{ipv4_loopback, port}, {"::1", port}}};
    for (const Endpoint& endpoint : endpoints) {
        Fd& socket = endpoint.address == ipv4_loopback ? sockets.ipv4 : sockets.ipv6;
        try {
            co_return co_await connect_socket(context.loop, std::move(socket), endpoint, context.limits.connect,
                                              nullptr);
        } catch (const Fault& fault) {
            if (fault.kind() != Fault::Kind::unreachable) throw;
        }
    }
    throw Fault(Fault::Kind::unreachable, fmt::format("nothing listens on port {} inside the sandbox", port));
}

}  // namespace

Task<> serve_forward(Context& context, Fd socket, const policy::Forward& forward) {
    Stream client(context.loop, std::move(socket));
    RawConnection raw(context,
                      {forward.target_host, forward.target_port, {true, fmt::format("forward {}", forward.port)}});
    try {
        const auto service = co_await context.dialer.dial_directly(forward.target_host, forward.target_port);
        co_await raw.carry(client, *service, "");
    } catch (const Fault& fault) {
        raw.fail(client, fault.what());
    }
    raw.close();
}

Task<> serve_published(Context& context, Fd socket, const policy::Published& published, Socket& init) {
    Stream client(context.loop, std::move(socket));
    RawConnection raw(context, {"localhost", published.port, {true, fmt::format("publish {}", published.inner_port)}});
    try {
        const auto server = co_await connect_inside(context, init, published.inner_port);
        co_await raw.carry(*server, client, "");
    } catch (const Fault& fault) {
        raw.fail(client, fault.what());
    }
    raw.close();
}

Task<> serve_tunnel(Context& context, Stream& client, const policy::NetworkRule& rule) {
    audit::Connect connect{rule.host, rule.port, {true, "rule " + policy::describe(rule)}};
    const Destination destination{{rule.host, rule.port, false}, rule.allow_private};
    std::string hello;
    std::vector<std::string> addresses;
    std::optional<Fault> fault;
    bool is_named = false;
    try {
        const std::string name = co_await read_name_in_hello(client, hello);
        is_named = name == rule.host;
        if (is_named) addresses = co_await context.dialer.checked_addresses(destination, &client);
    } catch (const Refusal& refusal) {
        connect.verdict = refusal.verdict;
    } catch (const Fault& thrown) {
        fault = thrown;
    }
    if (!is_named) connect.verdict = {false, "a tunnel needs TLS that names its host"};
    if (!connect.verdict.allowed) {
        context.recorder.add(std::move(connect));
        co_return;
    }
    RawConnection raw(context, std::move(connect));
    try {
        if (fault) throw Fault(*fault);
        const auto service = co_await context.dialer.dial(destination.origin, addresses, &client);
        co_await raw.carry(client, *service, std::move(hello));
    } catch (const Fault& thrown) {
        raw.fail(client, thrown.what());
    }
    raw.close();
}

}  // namespace cordon::proxy
