#include "proxy/capture/addresses.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/routes.hpp"

namespace cordon::proxy {
namespace {

constexpr std::uint32_t first_given_address = 0xc6124000;  // 198.18.64.0
constexpr std::uint32_t given_addresses = 0xc613ffff - first_given_address;
constexpr const char* every_address = "0.0.0.0";

std::string dotted(std::uint32_t address) {
    return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

// In the result, an endpoint's `address` may also be a host name or a wildcard.
std::set<Endpoint> destinations(const policy::Policy& policy) {
    std::set<Endpoint> found;
    for (const policy::NetworkRule& rule : policy.network) {
        if (!rule.refuses) found.insert({rule.host, rule.port});
    }
    for (const std::string& text : {policy.github.api_url, policy.github.server_url}) {
        const auto url = policy::parse_url(text);
        if (!policy.github.enabled || !url || policy::is_loopback(url->origin.host)) continue;
        found.insert({url->origin.host, url->origin.port});
    }
    return found;
}

}  // namespace

CapturedPorts::CapturedPorts(const policy::Policy& policy) {
    for (const auto& [host, port] : destinations(policy)) {
        if (!policy::is_loopback(host) && listener_for(port) == 0) ports_.push_back(port);
    }
}

std::uint16_t CapturedPorts::listener_for(std::uint16_t port) const {
    const auto found = std::ranges::find(ports_, port);
    return found == ports_.end() ? 0
                                 : static_cast<std::uint16_t>(policy::first_capture_port + (found - ports_.begin()));
}

std::uint16_t CapturedPorts::dialled_for(std::uint16_t listener) const {
    const auto place = static_cast<std::size_t>(listener - policy::first_capture_port);
    return place < ports_.size() ? ports_[place] : listener;
}

AddressBook::AddressBook(const policy::Policy& policy) : ports_(policy) {
    for (const std::uint16_t port : ports_.all()) web_endpoints_.insert({every_address, ports_.listener_for(port)});
    for (const std::uint16_t port : {policy::model_port, policy::github_port, policy::mcp_port}) {
        web_endpoints_.insert({ipv4_loopback, port});
    }
    for (const auto& [host, port] : destinations(policy)) {
        if (contains(host, ":")) continue;
        if (policy::is_loopback(host)) {
            web_endpoints_.insert({host == "localhost" ? ipv4_loopback : host, port});
        } else if (policy::is_address(host)) {
            bare_addresses_.insert(host);
        }
    }
}

std::uint32_t AddressBook::address_for(const std::string& name) {
    const auto next = first_given_address + static_cast<std::uint32_t>(addresses_.size() % given_addresses);
    const std::uint32_t address = addresses_.try_emplace(name, next).first->second;
    names_[dotted(address)] = name;
    return address;
}

std::string AddressBook::name_at(const std::string& address) const {
    const auto found = names_.find(address);
    return found == names_.end() ? address : found->second;
}

bool AddressBook::reaches_proxy(const Endpoint& endpoint) const {
    const bool captured = endpoint.address.starts_with("198.18.") || endpoint.address.starts_with("198.19.");
    const bool is_listened_on =
        ports_.listener_for(endpoint.port) != 0 || ports_.dialled_for(endpoint.port) != endpoint.port;
    return (captured || bare_addresses_.contains(endpoint.address)) && is_listened_on;
}

}  // namespace cordon::proxy
