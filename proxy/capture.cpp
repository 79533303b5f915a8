#include "proxy/capture.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/hosts.hpp"
#include "policy/routes.hpp"
#include "proxy/proxy.hpp"

namespace cordon::proxy {
namespace {

constexpr std::uint32_t first_kept_address = 0xc6120100;   // 198.18.1.0
constexpr std::uint32_t first_given_address = 0xc6124000;  // 198.18.64.0
constexpr std::uint32_t given_addresses = 0xc613ffff - first_given_address;
constexpr const char* every_address = "0.0.0.0";
constexpr const char* ipv4_loopback = "127.0.0.1";

std::string dotted(std::uint32_t address) {
    return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

// Here an "address" may also be a name or a wildcard.
std::set<Endpoint> destinations(const policy::Policy& policy) {
    std::set<Endpoint> found;
    for (const policy::NetworkRule& rule : policy.network) found.insert({rule.host, rule.port});
    for (const std::string& text : {policy.github.api_url, policy.github.server_url}) {
        const auto url = policy::parse_url(text);
        if (!policy.github.enabled || !url || policy::is_loopback(url->origin.host)) continue;
        found.insert({url->origin.host, url->origin.port});
    }
    return found;
}

bool is_web_port(std::uint16_t port) {
    return port == 80 || port == 443;
}

// On failure the result is empty and errno is set.
Fd try_listening(const Endpoint& endpoint, int type) {
    SocketAddress address = socket_address(endpoint);
    Fd socket(::socket(address.storage.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    // A forward may take one of these ports on localhost, beside the listener for every address.
    const int shared = is_web_port(endpoint.port) ? 1 : 0;
    if (socket) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &shared, sizeof shared);
    const bool ready = socket && ::bind(socket.get(), address.get(), address.size) == 0 &&
                       (type == SOCK_DGRAM || ::listen(socket.get(), SOMAXCONN) == 0);
    return ready ? std::move(socket) : Fd();
}

Fd listen_at(const Endpoint& endpoint, int type = SOCK_STREAM) {
    Fd socket = try_listening(endpoint, type);
    if (!socket && errno == EADDRINUSE) {
        fail("port {} is taken twice inside the sandbox; give the forward or the rule another port", endpoint.port);
    }
    check(socket.get(), "cannot listen on {}:{} inside the sandbox", endpoint.address, endpoint.port);
    return socket;
}

// A rule's bare address is never looked up, so it has to be local itself.
void add_to_loopback(int socket, const std::string& address, std::size_t number) {
    ifreq request{};
    fmt::format_to_n(request.ifr_name, IFNAMSIZ - 1, "lo:r{}", number);
    for (const auto& [operation, value] : {std::pair<unsigned long, std::string>{SIOCSIFADDR, address},
                                           std::pair<unsigned long, std::string>{SIOCSIFNETMASK, "255.255.255.255"}}) {
        std::memcpy(&request.ifr_addr, socket_address({value}).get(), sizeof request.ifr_addr);
        check(::ioctl(socket, operation, &request), "cannot give the sandbox the address {}", address);
    }
}

}  // namespace

AddressBook::AddressBook(const policy::Policy& policy) {
    web_endpoints_ = {{every_address, 80}, {every_address, 443}};
    for (const std::uint16_t port : {policy::model_port, policy::github_port, policy::mcp_port}) {
        web_endpoints_.insert({ipv4_loopback, port});
    }
    std::set<Endpoint> named;
    for (const auto& [host, port] : destinations(policy)) {
        if (contains(host, ":")) continue;
        if (policy::is_address(host)) bare_addresses_.insert(host);
        if (is_web_port(port)) continue;
        if (host == "localhost" || policy::is_address(host)) {
            web_endpoints_.insert({host == "localhost" ? ipv4_loopback : host, port});
            continue;
        }
        named.insert({host, port});
        if (kept_patterns_.empty() || kept_patterns_.back() != host) kept_patterns_.push_back(host);
    }
    std::ranges::sort(kept_patterns_, std::greater(), [](const std::string& pattern) {
        return pattern.starts_with('*') ? pattern.size() : std::string::npos;
    });
    for (std::uint32_t place = 0; place < kept_patterns_.size(); ++place) {
        for (const auto& [host, port] : named) {
            if (!policy::host_matches(host, kept_patterns_[place])) continue;
            web_endpoints_.insert({dotted(first_kept_address + place), port});
        }
    }
}

std::uint32_t AddressBook::address_for(const std::string& name) {
    const auto kept = std::ranges::find_if(
        kept_patterns_, [&](const std::string& pattern) { return policy::host_matches(pattern, name); });
    const auto next = first_given_address + static_cast<std::uint32_t>(addresses_.size() % given_addresses);
    const std::uint32_t address = kept != kept_patterns_.end()
                                      ? first_kept_address + static_cast<std::uint32_t>(kept - kept_patterns_.begin())
                                      : addresses_.try_emplace(name, next).first->second;
    names_[dotted(address)] = name;
    return address;
}

std::string AddressBook::name_at(const std::string& address) const {
    const auto found = names_.find(address);
    return found == names_.end() ? address : found->second;
}

bool AddressBook::reaches_proxy(const Endpoint& endpoint) const {
    if (web_endpoints_.contains(endpoint)) return true;
    const bool captured = endpoint.address.starts_with("198.18.") || endpoint.address.starts_with("198.19.");
    return (captured || bare_addresses_.contains(endpoint.address)) && is_web_port(endpoint.port);
}

std::vector<Fd> open_listeners(const policy::Policy& policy) {
    std::vector<Fd> listeners;
    listeners.push_back(listen_at({std::string(capture_address), dns_port}, SOCK_DGRAM));
    const AddressBook book(policy);
    std::size_t added = 0;
    for (const std::string& address : book.bare_addresses()) {
        if (!policy::is_loopback(address)) add_to_loopback(listeners.front().get(), address, ++added);
    }
    for (const Endpoint& endpoint : book.web_endpoints()) listeners.push_back(listen_at(endpoint));
    for (const policy::Forward& forward : policy.forward) {
        listeners.push_back(listen_at({ipv4_loopback, forward.port}));
        // Some clients try only ::1 for "localhost". A kernel may have no IPv6.
        if (Fd ipv6 = try_listening({"::1", forward.port}, SOCK_STREAM)) listeners.push_back(std::move(ipv6));
    }
    return listeners;
}

}  // namespace cordon::proxy
