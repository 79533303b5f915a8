#include "policy/rules/hosts.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace cordon::policy {
namespace {

struct AddressRange {
    const char* first;
    int prefix_length;
};

constexpr std::array private_ipv4{
    AddressRange{"0.0.0.0", 8},         // Linux reads 0.0.0.0 as this machine
    AddressRange{"10.0.0.0", 8},        // private
    AddressRange{"100.64.0.0", 10},     // carrier NAT, tailnets, Alibaba's metadata
    AddressRange{"127.0.0.0", 8},       // loopback
    AddressRange{"168.63.129.16", 32},  // Azure's host agent, which GitHub's runners can reach
    AddressRange{"169.254.0.0", 16},    // link-local, and most clouds' metadata
    AddressRange{"172.16.0.0", 12},     // private
    AddressRange{"192.0.0.0", 24},      // protocol assignments, Oracle's metadata
    AddressRange{"192.168.0.0", 16},    // private
    AddressRange{"198.18.0.0", 15},     // benchmarking, and the sandbox's own capture range
    AddressRange{"224.0.0.0", 3},       // multicast, reserved, broadcast
};

constexpr AddressRange global_ipv6{"2000::", 3};
constexpr AddressRange teredo{"2001::", 32};

// In these IPv6 ranges, an IPv4 address is embedded right after the prefix.
constexpr std::array ipv4_wrappers{
    AddressRange{"::ffff:0:0", 96},  // mapped
    AddressRange{"64:ff9b::", 96},   // NAT64
    AddressRange{"2002::", 16},      // 6to4
};

using AddressBytes = std::array<std::uint8_t, 16>;

bool in_range(int family, const std::uint8_t* address, const AddressRange& range) {
    AddressBytes first{};
    ::inet_pton(family, range.first, first.data());
    for (int bit = 0; bit < range.prefix_length; ++bit) {
        if (((address[bit / 8] ^ first.at(bit / 8)) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
}

bool is_private_ipv4(const std::uint8_t* address) {
    return std::ranges::any_of(private_ipv4, [&](const auto& range) { return in_range(AF_INET, address, range); });
}

bool is_private_ipv6(const std::uint8_t* address) {
    for (const AddressRange& wrapper : ipv4_wrappers) {
        if (in_range(AF_INET6, address, wrapper)) return is_private_ipv4(address + wrapper.prefix_length / 8);
    }
    return !in_range(AF_INET6, address, global_ipv6) || in_range(AF_INET6, address, teredo);
}

std::string address_text(int family, const void* address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return ::inet_ntop(family, address, text.data(), text.size());
}

std::optional<std::string> normal_ipv6(std::string_view text) {
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    AddressBytes address{};
    if (::inet_pton(AF_INET6, std::string(text).c_str(), address.data()) != 1) return std::nullopt;
    return address_text(AF_INET6, address.data());
}

bool is_host_label(std::string_view label) {
    return !label.empty() && label.size() <= 63 && !label.starts_with('-') &&
           label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
}

bool in_network(std::string_view network, const std::string& host) {
    const int family = contains(host, ":") ? AF_INET6 : AF_INET;
    const std::string first(network.substr(0, network.find('/')));
    int length = -1;
    std::from_chars(network.data() + first.size() + 1, network.data() + network.size(), length);
    AddressBytes address{};
    return length >= 0 && length <= (family == AF_INET ? 32 : 128) &&
           ::inet_pton(family, first.c_str(), address.data()) == 1 &&
           ::inet_pton(family, host.c_str(), address.data()) == 1 &&
           in_range(family, address.data(), {first.c_str(), length});
}

}  // namespace

std::optional<std::string> normal_host(std::string_view text) {
    if (text.size() > 254 || text.find('\0') != std::string_view::npos) return std::nullopt;
    if (contains(text, ":")) return normal_ipv6(text);
    if (text.ends_with('.')) text.remove_suffix(1);
    std::string name = lower(text);
    const std::vector<std::string_view> labels = split(name, '.');
    if (name.empty() || !std::ranges::all_of(labels, is_host_label)) return std::nullopt;
    // The resolver reads octal, hexadecimal and short forms as addresses, so they are addresses here too.
    if (in_addr address{}; ::inet_aton(name.c_str(), &address) != 0) return address_text(AF_INET, &address);
    if (labels.back().find_first_not_of("0123456789") == std::string_view::npos) return std::nullopt;
    return name;
}

std::optional<std::string> normal_host_pattern(std::string_view text) {
    if (!text.starts_with("*.")) return normal_host(text);
    const auto parent = normal_host(text.substr(2));
    if (!parent || is_address(*parent) || !contains(*parent, ".")) return std::nullopt;
    return "*." + *parent;
}

bool host_matches(std::string_view pattern, std::string_view host) {
    if (pattern == any_public_host) return !is_private(host);
    if (!pattern.starts_with("*.")) return pattern == host;
    return host.size() >= pattern.size() && host.ends_with(pattern.substr(1));
}

bool is_address(std::string_view host) {
    return contains(host, ":") || (!host.empty() && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

bool is_loopback(std::string_view host) {
    return host == "localhost" || host == "::1" || (is_address(host) && host.starts_with("127."));
}

bool listed_in(std::string_view list, std::string_view host, std::uint16_t port) {
    const std::string port_suffix = ":" + std::to_string(port);
    return std::ranges::any_of(split(list, ','), [&](std::string_view entry) {
        entry = trim(entry);
        if (entry == "*") return true;
        if (contains(entry, "/")) return in_network(entry, std::string(host));
        if (entry.ends_with(port_suffix)) entry.remove_suffix(port_suffix.size());
        const auto name = normal_host(entry.substr(std::min(entry.find_first_not_of("*."), entry.size())));
        return name && (host == *name || host.ends_with("." + *name));
    });
}

bool is_private(std::string_view host) {
    // A zone, as in "fe80::1%eth0", only ever follows a local address.
    if (contains(host, ":") && contains(host, "%")) return true;
    const auto normal = normal_host(host);
    if (!normal) return false;
    AddressBytes address{};
    if (::inet_pton(AF_INET, normal->c_str(), address.data()) == 1) return is_private_ipv4(address.data());
    if (::inet_pton(AF_INET6, normal->c_str(), address.data()) == 1) return is_private_ipv6(address.data());
    return *normal == "localhost" || normal->ends_with(".localhost");
}

}  // namespace cordon::policy
