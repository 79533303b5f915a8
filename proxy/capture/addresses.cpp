#include "proxy/capture/addresses.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/routes.hpp"

namespace cordon::proxy {
namespace {

constexpr std::uint32_t first_kept_address = 0xc6120100;   // 198.18.1.0
constexpr std::uint32_t first_given_address = 0xc6124000;  // 198.18.64.0
constexpr std::uint32_t given_addresses = 0xc613ffff - first_given_address;
constexpr const char* every_address = "0.0.0.0";

std::string dotted(std::uint32_t address) {
    return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

// In the result, an endpoint's `address` may also be a host name or a wildcard.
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
        if (reserved_hosts_.empty() || reserved_hosts_.back() != host) reserved_hosts_.push_back(host);
    }
    std::ranges::sort(reserved_hosts_, std::greater(), [](const std::string& pattern) {
        return pattern.starts_with('*') ? pattern.size() : std::string::npos;
    });
    for (std::uint32_t place = 0; place < reserved_hosts_.size(); ++place) {
        for (const auto& [host, port] : named) {
            if (!policy::host_matches(host, reserved_hosts_[place])) continue;
            web_endpoints_.insert({dotted(first_kept_address + place), port});
        }
    }
}

std::uint32_t AddressBook::address_for(const std::string& name) {
    const auto kept = std::ranges::find_if(
        reserved_hosts_, [&](const std::string& pattern) { return policy::host_matches(pattern, name); });
    const auto next = first_given_address + static_cast<std::uint32_t>(addresses_.size() % given_addresses);
    const std::uint32_t address = kept != reserved_hosts_.end()
                                      ? first_kept_address + static_cast<std::uint32_t>(kept - reserved_hosts_.begin())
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

}  // namespace cordon::proxy
