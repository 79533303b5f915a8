#include "model/prices.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::model {
namespace {

struct ListPrice {
    std::string_view models;  // separated by blanks; "claude-" is left out
    policy::Price price;
    bool is_rare = false;  // it is far dearer than the others, and a guide only to the price of OpenAI's "-pro" models
};

constexpr std::array list_prices{
    ListPrice{"fable-5-2 mythos-5-2", {8, 40, 0.2}},
    ListPrice{"fable-5-1", {10, 50, 0.25}},
    ListPrice{"fable-5", {10, 50, 1}},
    ListPrice{"opus-5-6 opus-5-5", {4, 20, 0.2}},
    ListPrice{"opus-5 opus-4-8 opus-4-7 opus-4-6 opus-4-5", {5, 25, 0.5}},
    ListPrice{"sonnet-5-6 sonnet-5-5", {2, 10, 0.1}},
    ListPrice{"sonnet-5", {2, 10, 0.2}},
    ListPrice{"sonnet-4-6", {3, 15, 0.3}},
    ListPrice{"sonnet-4-5 sonnet-4", {3, 15, 0.3, 200'000, 2, 1.5}},
    ListPrice{"haiku-5-5", {0.1, 0.5, 0.01, 100'000, 5, 5}},
    ListPrice{"haiku-4-5", {1, 5, 0.1}},
    // These are from Pydantic's genai-prices, as of August 2026.
    ListPrice{"gpt-5.6-sol", {5, 30, 0.5, 272'000, 2, 1.5}},
    ListPrice{"gpt-5.6-terra", {2, 12, 0.2, 272'000, 2, 1.5}},
    ListPrice{"gpt-5.4", {2.5, 15, 0.25, 272'000, 2, 1.5}},
    ListPrice{"gpt-5.6-luna", {0.2, 1.2, 0.02, 272'000, 2, 1.5}},
    ListPrice{"gpt-5.5", {5, 30, 0.5}},
    ListPrice{"gpt-5.4-mini", {0.75, 4.5, 0.075}},
    ListPrice{"gpt-5.4-nano", {0.2, 1.25, 0.02}},
    ListPrice{"gpt-5.3 gpt-5.3-codex gpt-5.2 gpt-5.2-codex", {1.75, 14, 0.175}},
    ListPrice{"gpt-5.1 gpt-5.1-codex gpt-5 gpt-5-codex", {1.25, 10, 0.125}},
    ListPrice{"gpt-5-mini gpt-5.1-codex-mini", {0.25, 2, 0.025}},
    ListPrice{"gpt-5-nano", {0.05, 0.4, 0.005}},
    ListPrice{"gpt-4.1 o3", {2, 8, 0.5}},
    ListPrice{"gpt-4.1-mini", {0.4, 1.6, 0.1}},
    ListPrice{"gpt-4.1-nano", {0.1, 0.4, 0.025}},
    ListPrice{"gpt-4o", {2.5, 10, 1.25}},
    ListPrice{"gpt-4o-mini", {0.15, 0.6, 0.075}},
    ListPrice{"o3-mini", {1.1, 4.4, 0.55}},
    ListPrice{"o4-mini", {1.1, 4.4, 0.275}},
    ListPrice{"gpt-5.5-pro", {30, 180, 30}, true},
    ListPrice{"gpt-5.4-pro", {30, 180, 30, 272'000, 2, 1.5}, true},
    ListPrice{"gpt-5.2-pro", {21, 168, 21}, true},
    ListPrice{"gpt-5-pro", {15, 120, 15}, true},
    ListPrice{"o3-pro", {20, 80, 20}, true},
    ListPrice{"o1-pro", {150, 600, 150}, true},
    ListPrice{"gemini-3.6-flash", {1.5, 7.5, 0.15}},
    ListPrice{"gemini-3.5-flash", {1.5, 9, 0.15}},
    ListPrice{"gemini-3.5-flash-lite gemini-2.5-flash", {0.3, 2.5, 0.03}},
    ListPrice{"gemini-3.1-pro-preview gemini-3.1-pro-preview-customtools gemini-3-pro-preview",
              {2, 12, 0.2, 200'000, 2, 1.5}},
    ListPrice{"gemini-3.1-flash-lite", {0.25, 1.5, 0.025}},
    ListPrice{"gemini-3-flash-preview", {0.5, 3, 0.05}},
    ListPrice{"gemini-2.5-pro", {1.25, 10, 0.125, 200'000, 2, 1.5}},
    ListPrice{"gemini-2.5-flash-lite", {0.1, 0.4, 0.01}},
};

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

std::string plain_model_name(std::string_view model) {
    model.remove_prefix(model.rfind('/') + 1);
    constexpr std::string_view maker = "anthropic.";
    if (const auto at = model.find(maker); at != std::string_view::npos) {
        model.remove_prefix(at + maker.size());
        model = model.substr(0, model.rfind("-v"));
    }
    std::string name(model);
    std::ranges::replace(name, '@', '-');
    return name;
}

std::optional<policy::Price> known_price(const policy::Model& settings, std::string_view model) {
    if (const auto price = policy_price(settings, model)) return price;
    std::string name = plain_model_name(model);
    if (const auto price = policy_price(settings, name)) return price;
    // A snapshot, such as claude-haiku-4-5-20251001 or gpt-5-2025-08-07, costs what its model does.
    for (const std::size_t length : {9, 11}) {
        if (name.size() > length && name.compare(name.size() - length, 3, "-20") == 0 &&
            name.find_first_not_of("0123456789-", name.size() - length) == std::string::npos)
            name.resize(name.size() - length);
    }
    if (const auto price = policy_price(settings, name)) return price;
    if (name.starts_with("claude-")) name.erase(0, name.find('-') + 1);
    for (const ListPrice& listed : list_prices) {
        if (is_word_in(listed.models, name)) return listed.price;
    }
    return std::nullopt;
}

policy::Price dearest_price(const policy::Model& settings, std::string_view model) {
    const std::string name = plain_model_name(model);
    const bool may_be_rare = (name.starts_with("gpt-") || name.starts_with('o')) && contains(name + "-", "-pro-");
    policy::Price most;
    const auto consider = [&](const policy::Price& price) {
        most = {std::max(most.input, price.input), std::max(most.output, price.output),
                std::max(most.cache_read, price.cache_read)};
    };
    for (const ListPrice& listed : list_prices) {
        if (may_be_rare || !listed.is_rare) consider(listed.price);
    }
    for (const auto& [pattern, price] : settings.prices) consider(price);
    return most;
}

double cost_usd(const policy::Price& price, const TokenCounts& tokens, Premiums premiums) {
    const auto count = [](std::uint64_t value) { return static_cast<double>(value); };
    const double long_writes = count(tokens.cache_write_for_an_hour);
    const double short_writes = std::max(0.0, count(tokens.cache_write) - long_writes);
    const double input =
        count(tokens.input) + short_writes * short_cache_write_factor + long_writes * long_cache_write_factor;
    const bool is_long = tokens.input + tokens.cache_read + tokens.cache_write > price.long_prompt_tokens;
    const double for_a_million =
        (input * price.input + count(tokens.cache_read) * price.cache_read) * (is_long ? price.long_input_factor : 1) +
        count(tokens.output) * price.output * (is_long ? price.long_output_factor : 1);
    const double factor = (premiums.fast ? fast_factor : 1) * (premiums.us_only ? us_only_factor : 1);
    return for_a_million * factor / 1e6 + count(tokens.web_searches) * usd_for_a_search;
}

}  // namespace cordon::model
