#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>
#include "policy/policy.hpp"
#include "proxy/net/address.hpp"

namespace cordon::proxy {

inline constexpr std::uint16_t dns_port = 53;
inline constexpr const char* ipv4_loopback = "127.0.0.1";

// The ports of other hosts that lead to the proxy: 80, 443 and those of the rules. Init turns a connection to one of
// them to a port of the proxy's own, so that the agent's servers can still use it, on any address.
class CapturedPorts {
public:
    explicit CapturedPorts(const policy::Policy& policy);

    [[nodiscard]] const std::vector<std::uint16_t>& all() const { return ports_; }
    // Where the proxy listens in place of `port`, or 0 if that is not captured.
    [[nodiscard]] std::uint16_t listener_for(std::uint16_t port) const;
    // The reverse. Any other port stands for itself.
    [[nodiscard]] std::uint16_t dialled_for(std::uint16_t listener) const;

private:
    std::vector<std::uint16_t> ports_{80, 443};
};

// The sandbox-local addresses that stand for names. Each name gets its own, so that a connection to any port can be
// recorded with the name that was looked up.
class AddressBook {
public:
    explicit AddressBook(const policy::Policy& policy);

    std::uint32_t address_for(const std::string& name);
    // Returns the name that was last given this address, or the address itself if there is none.
    [[nodiscard]] std::string name_at(const std::string& address) const;

    [[nodiscard]] const CapturedPorts& ports() const { return ports_; }
    // Where the proxy listens for HTTP and HTTPS.
    [[nodiscard]] const std::set<Endpoint>& web_endpoints() const { return web_endpoints_; }
    // The IPv4 addresses that rules name, other than loopback's.
    [[nodiscard]] const std::set<std::string>& bare_addresses() const { return bare_addresses_; }
    [[nodiscard]] bool reaches_proxy(const Endpoint& endpoint) const;

private:
    CapturedPorts ports_;
    std::set<Endpoint> web_endpoints_;
    std::set<std::string> bare_addresses_;
    std::map<std::string, std::uint32_t> addresses_;
    std::map<std::string, std::string> names_;
};

}  // namespace cordon::proxy
