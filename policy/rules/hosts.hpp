#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::policy {

// Returns a host's canonical form: a name in lower case with no trailing dot, or an address as inet_ntop writes it
// ("0x7f.1" becomes "127.0.0.1", "[::1]" becomes "::1"). Returns nothing if the text is not a host.
std::optional<std::string> normal_host(std::string_view text);
// The same for a rule's host, which may also be "*." before a name of two labels or more.
std::optional<std::string> normal_host_pattern(std::string_view text);

// The host of the rules that "@public" stands for.
inline constexpr std::string_view any_public_host = "*";

// These three expect hosts as normal_host() returns them.
bool host_matches(std::string_view pattern, std::string_view host);
bool is_address(std::string_view host);
// "localhost", 127.0.0.0/8 or ::1.
bool is_loopback(std::string_view host);

// Whether a NO_PROXY list covers the host. Entries are names (with their subdomains), "name:port", networks or "*".
bool listed_in(std::string_view list, std::string_view host, std::uint16_t port);

// Whether a host, in any spelling, is "localhost", a name below it, or an address outside the public internet:
// loopback, private, link-local, metadata, multicast or reserved, also when wrapped in an IPv6 address.
bool is_private(std::string_view host);

}  // namespace cordon::policy
