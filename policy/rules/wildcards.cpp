#include "policy/rules/wildcards.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"

namespace cordon::policy {
namespace {

// Only the latest star is ever retried, so no input takes longer than the product of the two lengths.
template <typename Pattern, typename Items, typename Star, typename Fits>
bool match_with_stars(const Pattern& pattern, const Items& items, Star star, Fits fits) {
    std::size_t at = 0;
    std::optional<std::size_t> after_star;
    std::size_t star_reach = 0;
    for (std::size_t item = 0; item < items.size();) {
        if (at < pattern.size() && pattern[at] == star) {
            after_star = ++at;
            star_reach = item;
        } else if (at < pattern.size() && fits(pattern[at], items[item])) {
            ++at;
            ++item;
        } else if (after_star) {
            at = *after_star;
            item = ++star_reach;
        } else {
            return false;
        }
    }
    while (at < pattern.size() && pattern[at] == star) ++at;
    return at == pattern.size();
}

}  // namespace

bool wildcard_matches(std::string_view pattern, std::string_view text) {
    return match_with_stars(pattern, text, '*',
                            [](char wanted, char found) { return (wanted == literal_star ? '*' : wanted) == found; });
}

bool any_wildcard_matches(const std::vector<std::string>& patterns, std::string_view text) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return wildcard_matches(pattern, text); });
}

bool segments_match(std::string_view pattern, const std::vector<std::string>& segments) {
    if (pattern.starts_with('/')) pattern.remove_prefix(1);
    return match_with_stars(split(pattern, '/'), segments, std::string_view("**"),
                            [](std::string_view wanted, std::string_view found) {
                                return found.empty() ? wanted.empty() : wildcard_matches(wanted, found);
                            });
}

}  // namespace cordon::policy
