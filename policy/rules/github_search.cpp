// Decides whether a search can match anything outside the repositories that it names.
#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/network.hpp"

namespace cordon::policy {
namespace {

constexpr std::size_t most_searched_repositories = 10;
constexpr std::array<std::string_view, 5> search_options{"sort", "order", "per_page", "page", "advanced_search"};
// Each of these qualifiers can add repositories to a search.
constexpr std::array<std::string_view, 5> widening_qualifiers{"repo:", "org:", "user:", "owner:", "enterprise:"};

std::optional<std::string> search_text(std::string_view target) {
    const auto parameters = read_query(target);
    if (!parameters || contains(target, ";")) return std::nullopt;
    std::optional<std::string> text;
    for (const auto& [name, value] : *parameters) {
        if (name == "q" && !text) {
            text = lower(value);
        } else if (std::ranges::find(search_options, name) == search_options.end()) {
            return std::nullopt;
        }
    }
    return text;
}

// Whether the word, outside quotes, can only narrow the search.
bool only_narrows(std::string_view word) {
    const auto has = [&](std::string_view part) { return contains(word, part); };
    const bool joins = std::ranges::count(split(word, '"'), "or") > 0;
    return !joins && word.find_first_of("()|") == std::string_view::npos &&
           std::ranges::none_of(widening_qualifiers, has);
}

std::optional<std::string> repository_in(std::string_view word) {
    if (!word.starts_with("repo:")) return std::nullopt;
    const auto parts = split(word.substr(5), '/');
    if (parts.size() != 2 || !is_plain_name(parts[0]) || !is_plain_name(parts[1])) return std::nullopt;
    return std::string(word.substr(5));
}

}  // namespace

std::vector<std::string> search_scope(std::string_view target) {
    const auto text = search_text(target);
    const auto is_unclear = [](char c) { return c == '\\' || static_cast<unsigned char>(c) < 0x20; };
    if (!text || std::ranges::any_of(*text, is_unclear)) return {};

    std::vector<std::string> repositories;
    bool quoted = false;
    std::string_view previous;
    for (const std::string_view word : split(*text, ' ')) {
        if (word.empty()) continue;
        const auto repository = repository_in(word);
        if (repository && !quoted && previous != "not" && !previous.ends_with('-') && !previous.ends_with(':')) {
            repositories.push_back(*repository);
        } else if (!only_narrows(word) && (!quoted || word.find_first_of(":\"") != std::string_view::npos)) {
            return {};
        }
        quoted ^= std::ranges::count(word, '"') % 2 == 1;
        previous = word.substr(word.rfind('"') + 1);
    }
    if (quoted || repositories.size() > most_searched_repositories) return {};
    return repositories;
}

}  // namespace cordon::policy
