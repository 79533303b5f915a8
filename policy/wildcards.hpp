#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

// "*" stands for any run of characters; nothing else is special.
bool wildcard_matches(std::string_view pattern, std::string_view text);
bool any_wildcard_matches(const std::vector<std::string>& patterns, std::string_view text);
// For URL paths: "*" stays within one segment, which may not be empty, and "**" stands for any number of segments.
bool segments_match(std::string_view pattern, const std::vector<std::string>& segments);

}  // namespace cordon::policy
