#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <string>
#include "policy/policy.hpp"

namespace cordon::model {

// This is used to estimate tokens from bytes. It is low, so that estimates err towards more tokens.
inline constexpr std::uint64_t bytes_in_a_token = 3;

struct TokenCounts {
    std::uint64_t input = 0;  // not counting tokens read from or written to the cache
    std::uint64_t output = 0;
    std::uint64_t cache_read = 0;
    std::uint64_t cache_write = 0;
    std::uint64_t cache_write_for_an_hour = 0;  // a part of cache_write
    std::uint64_t web_searches = 0;
};

// What a request can ask for at a higher price.
struct Premiums {
    bool fast = false;
    bool us_only = false;
};

// The maker's own name for a model, without what a cloud or a gateway adds: "us.anthropic.claude-x-v1:0" gives
// "claude-x".
std::string plain_model_name(std::string_view model);
// The policy's price for the model, by its longest matching pattern.
std::optional<policy::Price> policy_price(const policy::Model& settings, std::string_view model);
// The policy's price, else the built-in one.
std::optional<policy::Price> known_price(const policy::Model& settings, std::string_view model);
policy::Price dearest_price(const policy::Model& settings, std::string_view model = "");
double cost_usd(const policy::Price& price, const TokenCounts& tokens, Premiums premiums);

}  // namespace cordon::model
