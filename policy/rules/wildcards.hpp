#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

// In a pattern, this byte matches a literal "*". A path pattern's "%2A" is turned into it.
inline constexpr char literal_star = '\x01';

// "*" stands for any run of characters.
bool wildcard_matches(std::string_view pattern, std::string_view text);
bool any_wildcard_matches(const std::vector<std::string>& patterns, std::string_view text);
// For URL paths: "*" stays within one segment, which may not be empty, and "**" stands for any number of segments.
bool segments_match(std::string_view pattern, const std::vector<std::string>& segments);

}  // namespace cordon::policy
