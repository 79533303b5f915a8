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

inline bool is_web_port(std::uint16_t port) {
    return port == 80 || port == 443;
}

// The sandbox-local addresses that stand for names. Each name gets its own, so that a connection to any port can be
// recorded with the name that was looked up.
class AddressBook {
public:
    explicit AddressBook(const policy::Policy& policy);

    std::uint32_t address_for(const std::string& name);
    // Returns the name that was last given this address, or the address itself if there is none.
    [[nodiscard]] std::string name_at(const std::string& address) const;

    // Where the proxy listens for HTTP and HTTPS: ports 80 and 443 on every address, and a rule's other port only on an
    // address reserved for that rule's host, so that the port stays free on the agent's localhost.
    [[nodiscard]] const std::set<Endpoint>& web_endpoints() const { return web_endpoints_; }
    // The IPv4 addresses that rules name.
    [[nodiscard]] const std::set<std::string>& bare_addresses() const { return bare_addresses_; }
    [[nodiscard]] bool reaches_proxy(const Endpoint& endpoint) const;

private:
    std::vector<std::string> reserved_hosts_;  // hosts with a reserved address, the most specific first
    std::set<Endpoint> web_endpoints_;
    std::set<std::string> bare_addresses_;
    std::map<std::string, std::uint32_t> addresses_;
    std::map<std::string, std::string> names_;
};

}  // namespace cordon::proxy
