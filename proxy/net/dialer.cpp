#include "proxy/net/dialer.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "base/text.hpp"
#include "policy/rules/hosts.hpp"
#include "proxy/credentials/credential.hpp"
#include "proxy/net/address.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t most_idle_connections = 128;
// This is well below the time after which servers and NATs forget a connection.
constexpr std::chrono::seconds longest_idle{30};
// Behind a company's proxy there is often no DNS for outside names, so the look-up is brief and may fail.
constexpr Timeout optional_look_up{2000};

// A look-up's thread is detached and may outlive the task that started it, so the two share this state.
struct LookUp {
    std::string host;
    Fd wake;  // an eventfd
    std::vector<std::string> addresses;
    int problem = 0;
    std::atomic<bool> done = false;
};

void look_up(const std::shared_ptr<LookUp>& job) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    job->problem = ::getaddrinfo(job->host.c_str(), nullptr, &hints, &found);
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
        job->addresses.push_back(endpoint_of(entry->ai_addr).address);
    }
    if (found != nullptr) ::freeaddrinfo(found);
    job->done = true;
    ::eventfd_write(job->wake.get(), 1);
}

Fault system_fault(Fault::Kind kind, std::string_view what, int code) {
    return {kind, fmt::format("{}: {}", what, std::strerror(code))};
}

}  // namespace

Task<std::unique_ptr<Connection>> connect_socket(Loop& loop, Fd socket, const Endpoint& endpoint, Timeout timeout,
                                                 const Socket* client) {
    SocketAddress address = socket_address(endpoint);
    if (!socket || (::connect(socket.get(), address.get(), address.size) < 0 && errno != EINPROGRESS)) {
        throw system_fault(Fault::Kind::unreachable, "cannot connect", errno);
    }
    send_without_delay(socket.get());
    auto connection = std::make_unique<Connection>(loop, std::move(socket));
    connection->limit_waits(timeout, client);
    co_await connection->writable();
    int code = 0;
    socklen_t size = sizeof code;
    ::getsockopt(connection->fd(), SOL_SOCKET, SO_ERROR, &code, &size);
    if (code != 0) throw system_fault(Fault::Kind::unreachable, "cannot connect", code);
    co_return connection;
}

std::optional<policy::Verdict> judge_addresses(const Destination& destination,
                                               const std::vector<std::string>& addresses) {
    const auto found = std::ranges::find_if(addresses, policy::is_private);
    if (destination.allow_private || found == addresses.end()) return std::nullopt;
    return policy::private_address_refusal(destination.origin.host, *found);
}

std::unique_ptr<Connection> Dialer::reuse(const Destination& destination) {
    const auto oldest = Clock::now() - longest_idle;
    while (!idle_.empty() && idle_.back().since < oldest) idle_.pop_back();
    for (;;) {
        const auto found = std::ranges::find(idle_, destination, &Idle::destination);
        if (found == idle_.end()) return nullptr;
        auto connection = std::move(found->connection);
        idle_.erase(found);
        if (connection->is_quiet()) return connection;
    }
}

void Dialer::keep(const Destination& destination, std::unique_ptr<Connection> connection) {
    connection->limit_waits(endless);
    connection->shrink();
    idle_.push_front({destination, std::move(connection), Clock::now()});
    if (idle_.size() > most_idle_connections) idle_.pop_back();
}

bool Dialer::goes_through_proxy(const policy::Origin& origin) const {
    return !settings_.company_proxy.origin.host.empty() && !policy::is_loopback(origin.host) &&
           !policy::listed_in(settings_.company_proxy.exceptions, origin.host, origin.port);
}

Task<std::vector<std::string>> Dialer::resolve(const std::string& host, Timeout timeout, const Socket* client) {
    std::vector<std::string> addresses;
    if (policy::is_address(host)) addresses.push_back(host);
    // A token may be sent to localhost without TLS, so no resolver may decide where localhost is.
    if (host == "localhost") addresses = {"127.0.0.1", "::1"};
    if (!addresses.empty()) co_return addresses;
    if (loop_.stopping()) throw Fault(Fault::Kind::abandoned, "the run ended");

    const auto job = std::make_shared<LookUp>();
    job->host = host;
    job->wake = Fd(::eventfd(0, EFD_CLOEXEC));
    Fd own_copy(::fcntl(job->wake.get(), F_DUPFD_CLOEXEC, 0));
    if (!own_copy) throw system_fault(Fault::Kind::broken, "cannot look up its name", errno);
    Socket woken(loop_, std::move(own_copy));
    try {
        std::thread(look_up, job).detach();
    } catch (const std::system_error& error) {
        throw system_fault(Fault::Kind::broken, "cannot look up its name", error.code().value());
    }
    woken.limit_waits(timeout, client);
    while (!job->done) co_await woken.readable();
    if (job->problem == 0) co_return std::move(job->addresses);
    throw Fault(job->problem == EAI_NONAME ? Fault::Kind::unreachable : Fault::Kind::broken,
                fmt::format("cannot look up its name: {}", ::gai_strerror(job->problem)));
}

Task<std::vector<std::string>> Dialer::checked_addresses(const Destination& destination, const Socket* client) {
    const bool proxied = goes_through_proxy(destination.origin);
    std::vector<std::string> addresses;
    if (proxied && destination.allow_private) co_return addresses;
    try {
        addresses = co_await resolve(destination.origin.host, proxied ? optional_look_up : limits_.connect, client);
    } catch (const Fault& fault) {
        if (!proxied || fault.kind() == Fault::Kind::abandoned) throw;
    }
    if (const auto verdict = judge_addresses(destination, addresses)) throw Refusal{403, *verdict};
    co_return addresses;
}

Task<std::unique_ptr<Connection>> Dialer::connect(const std::vector<std::string>& addresses, std::uint16_t port,
                                                  const Socket* client) {
    std::optional<Fault> first_fault;
    // Each address gets only part of the time limit, so that a dead one leaves time to try the next.
    const Timeout timeout = limits_.connect / std::min<int>(static_cast<int>(addresses.size()), 3);
    const auto deadline = Clock::now() + limits_.connect;
    for (const std::string& address : addresses) {
        if (loop_.stopping()) throw Fault(Fault::Kind::abandoned, "the run ended");
        try {
            const Endpoint endpoint{address, port};
            Fd socket(
                ::socket(socket_address(endpoint).storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
            auto connection = co_await connect_socket(loop_, std::move(socket), endpoint, timeout, client);
            connection->limit_waits(limits_.connect, client);
            co_return connection;
        } catch (const Fault& fault) {
            if (!first_fault) first_fault = fault;
            if (fault.kind() == Fault::Kind::abandoned || Clock::now() > deadline) break;
        }
    }
    throw Fault(*first_fault);
}

Task<std::unique_ptr<Connection>> Dialer::tunnel(const policy::Origin& origin, const Socket* client) {
    const CompanyProxy& proxy = settings_.company_proxy;
    const std::string host = contains(origin.host, ":") ? "[" + origin.host + "]" : origin.host;
    Head request{.method = "CONNECT", .target = fmt::format("{}:{}", host, origin.port)};
    request.set("Host", request.target);
    add_headers(request, proxy.login);
    std::string bytes;
    append_head(bytes, request);
    try {
        const auto addresses = co_await resolve(proxy.origin.host, limits_.connect, client);
        auto connection = co_await connect(addresses, proxy.origin.port, client);
        co_await connection->write(bytes);
        Head reply;
        co_await connection->read_head(Expecting::reply_without_body, reply);
        if (reply.status / 100 == 2 && !connection->has_unread_input()) co_return connection;
        throw Fault(Fault::Kind::unreachable, fmt::format("it answered CONNECT with status {}", reply.status));
    } catch (const Fault& fault) {
        throw Fault(fault.kind(), fmt::format("through HTTPS_PROXY, {}: {}", proxy.origin.authority(), fault.what()));
    }
}

Task<std::unique_ptr<Connection>> Dialer::dial(const policy::Origin& origin, const std::vector<std::string>& addresses,
                                               const Socket* client) {
    auto opening = goes_through_proxy(origin) ? tunnel(origin, client) : connect(addresses, origin.port, client);
    auto connection = co_await std::move(opening);
    if (origin.tls) co_await connection->start_tls(tls_.towards_upstream(origin.host));
    co_return connection;
}

Task<std::unique_ptr<Connection>> Dialer::dial_directly(const std::string& host, std::uint16_t port) {
    const auto addresses = co_await resolve(host, limits_.connect, nullptr);
    co_return co_await connect(addresses, port, nullptr);
}

}  // namespace cordon::proxy
