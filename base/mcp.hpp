#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "base/json.hpp"

namespace cordon::mcp {

// What cordon's servers of the Model Context Protocol share. They offer tools, and keep no sessions.

Json tool_result(std::string_view text, bool is_error);
// The part of a long text that starts at `offset`, and how to ask for the next.
std::string page_of(std::string_view text, std::uint64_t offset);
// The result of any request but a call of a tool. It is empty for an unknown method.
std::optional<Json> plain_result(const Json& request, const std::vector<Json>& tools);
std::string answer_to(const Json& request, const std::optional<Json>& result);

}  // namespace cordon::mcp
