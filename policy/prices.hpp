#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/policy.hpp"

namespace cordon::policy {

struct TokenCounts {
    std::uint64_t input = 0;  // less what the cache read or wrote
    std::uint64_t output = 0;
    std::uint64_t cache_read = 0;
    std::uint64_t cache_write = 0;
    std::uint64_t cache_write_for_an_hour = 0;  // a part of cache_write
    std::uint64_t web_searches = 0;
};

// The policy's price for the model, by its longest matching pattern.
std::optional<Price> policy_price(const Model& settings, std::string_view model);
// The policy's price, else the built-in one.
std::optional<Price> known_price(const Model& settings, std::string_view model);
Price dearest_price(const Model& settings);
double cost_usd(const Price& price, const TokenCounts& tokens, bool fast);

}  // namespace cordon::policy
