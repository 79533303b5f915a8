#include "model/prices.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::model {
namespace {

struct ListPrice {
    std::string_view models;  // separated by blanks, and without "claude-"
    policy::Price price;
};

constexpr std::array list_prices{
    ListPrice{"fable-5-2 mythos-5-2", {8, 40, 0.2}},
    ListPrice{"fable-5-1", {10, 50, 0.25}},
    ListPrice{"fable-5", {10, 50, 1}},
    ListPrice{"opus-5-6 opus-5-5", {4, 20, 0.2}},
    ListPrice{"opus-5 opus-4-8 opus-4-7 opus-4-6 opus-4-5", {5, 25, 0.5}},
    ListPrice{"sonnet-5-6 sonnet-5-5", {2, 10, 0.1}},
    ListPrice{"sonnet-5", {2, 10, 0.2}},
    ListPrice{"sonnet-4-6 sonnet-4-5 sonnet-4", {3, 15, 0.3}},
    ListPrice{"haiku-5-5", {0.1, 0.5, 0.01, 5}},
    ListPrice{"haiku-4-5", {1, 5, 0.1}},
};

constexpr std::uint64_t long_prompt_tokens = 100'000;
constexpr double short_cache_write_factor = 1.25;
constexpr double long_cache_write_factor = 2;
constexpr double fast_factor = 2;
constexpr double us_only_factor = 1.1;
constexpr double usd_for_a_search = 0.01;

}  // namespace

std::optional<policy::Price> policy_price(const policy::Model& settings, std::string_view model) {
    std::optional<policy::Price> found;
    std::size_t longest = 0;
    for (const auto& [pattern, price] : settings.prices) {
        if (pattern == model) return price;
        if (pattern.size() <= longest || !policy::wildcard_matches(pattern, model)) continue;
        found = price;
        longest = pattern.size();
    }
    return found;
}

std::optional<policy::Price> known_price(const policy::Model& settings, std::string_view model) {
    if (const auto price = policy_price(settings, model)) return price;
    // A snapshot, such as claude-haiku-4-5-20251001, costs what its model does.
    constexpr std::size_t date_length = 8;
    if (model.size() > date_length && model.rfind("-20") == model.size() - date_length - 1) {
        model.remove_suffix(date_length + 1);
        if (const auto price = policy_price(settings, model)) return price;
    }
    constexpr std::string_view maker = "claude-";
    for (const ListPrice& listed : list_prices) {
        if (model.starts_with(maker) && std::ranges::count(split(listed.models, ' '), model.substr(maker.size())) > 0)
            return listed.price;
    }
    return std::nullopt;
}

policy::Price dearest_price(const policy::Model& settings) {
    policy::Price most;
    const auto consider = [&](const policy::Price& price) {
        most = {std::max(most.input, price.input), std::max(most.output, price.output),
                std::max(most.cache_read, price.cache_read)};
    };
    for (const ListPrice& listed : list_prices) consider(listed.price);
    for (const auto& [pattern, price] : settings.prices) consider(price);
    return most;
}

double cost_usd(const policy::Price& price, const TokenCounts& tokens, Premiums premiums) {
    const auto count = [](std::uint64_t value) { return static_cast<double>(value); };
    const double long_writes = count(tokens.cache_write_for_an_hour);
    const double short_writes = std::max(0.0, count(tokens.cache_write) - long_writes);
    const double input =
        count(tokens.input) + short_writes * short_cache_write_factor + long_writes * long_cache_write_factor;
    const double for_a_million =
        input * price.input + count(tokens.output) * price.output + count(tokens.cache_read) * price.cache_read;
    const bool is_long = tokens.input + tokens.cache_read + tokens.cache_write > long_prompt_tokens;
    const double factor = (premiums.fast ? fast_factor : 1) * (premiums.us_only ? us_only_factor : 1) *
                          (is_long ? price.long_prompt_factor : 1);
    return for_a_million * factor / 1e6 + count(tokens.web_searches) * usd_for_a_search;
}

}  // namespace cordon::model
