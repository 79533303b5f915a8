#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "policy/rules/network.hpp"
#include "proxy/credentials/settings.hpp"
#include "proxy/http/connection.hpp"
#include "proxy/limits.hpp"
#include "proxy/net/address.hpp"

namespace cordon::proxy {

struct Destination {
    policy::Origin origin;
    bool allow_private = false;

    bool operator==(const Destination&) const = default;
};

// Opens connections to upstreams, directly or through the company's proxy, and keeps a pool of idle ones. A call that
// takes `client` gives up if that client hangs up.
class Dialer {
public:
    Dialer(Loop& loop, Tls& tls, const Settings& settings, const Limits& limits)
        : loop_(loop), tls_(tls), settings_(settings), limits_(limits) {}

    // An open connection that still looks sound, or null.
    std::unique_ptr<Connection> reuse(const Destination& destination);
    void keep(const Destination& destination, std::unique_ptr<Connection> connection);

    // Resolves the host. Throws a Refusal if an address is private and the destination does not allow that.
    Task<std::vector<std::string>> checked_addresses(const Destination& destination, const Socket* client);
    // Connects to one of `addresses` without a new look-up, or through the company's proxy, and completes any TLS.
    Task<std::unique_ptr<Connection>> dial(const policy::Origin& origin, const std::vector<std::string>& addresses,
                                           const Socket* client);
    // Plain TCP to a service that the operator named.
    Task<std::unique_ptr<Connection>> dial_directly(const std::string& host, std::uint16_t port);

private:
    struct Idle {
        Destination destination;
        std::unique_ptr<Connection> connection;
        Clock::time_point since;
    };

    [[nodiscard]] bool goes_through_proxy(const policy::Origin& origin) const;
    Task<std::vector<std::string>> resolve(const std::string& host, Timeout timeout, const Socket* client);
    Task<std::unique_ptr<Connection>> connect(const std::vector<std::string>& addresses, std::uint16_t port,
                                              const Socket* client);
    Task<std::unique_ptr<Connection>> tunnel(const policy::Origin& origin, const Socket* client);

    Loop& loop_;
    Tls& tls_;
    const Settings& settings_;
    const Limits& limits_;
    std::list<Idle> idle_;  // the newest first
};

// Returns a refusal for the first private address, unless there is none or the destination allows them.
std::optional<policy::Verdict> judge_addresses(const Destination& destination,
                                               const std::vector<std::string>& addresses);

// Connects a socket that does not block.
Task<std::unique_ptr<Connection>> connect_socket(Loop& loop, Fd socket, const Endpoint& endpoint, Timeout timeout,
                                                 const Socket* client);

}  // namespace cordon::proxy
