#include "base/mcp.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "base/text.hpp"

namespace cordon::mcp {
namespace {

constexpr std::array<std::string_view, 4> versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
// Results are kept small, because Claude Code moves one of more than 25,000 tokens to a file.
constexpr std::size_t largest_page = 48 << 10;
constexpr int no_such_method = -32601;

// Moves back to the start of a UTF-8 character.
std::size_t character_start(std::string_view text, std::size_t at) {
    for (int steps = 0; steps < 3 && at > 0 && at < text.size() && (text[at] & 0xc0) == 0x80; ++steps) --at;
    return std::min(at, text.size());
}

}  // namespace

Json tool_result(std::string_view text, bool is_error) {
    const std::vector<Json> content{Json::object({{"type", "text"}, {"text", valid_utf8(text)}})};
    return Json::object({{"content", content}, {"isError", is_error}});
}

std::string page_of(std::string_view text, std::uint64_t offset) {
    const std::size_t start = character_start(text, offset);
    const std::size_t end = character_start(text, start + largest_page);
    std::string page(text.substr(start, end - start));
    if (end < text.size()) page += fmt::format("\n\n[{} bytes in all; for more, ask with offset {}]", text.size(), end);
    return page;
}

std::optional<Json> plain_result(const Json& request, const std::vector<Json>& tools) {
    const std::string_view method = request["method"].view();
    if (method == "ping") return Json::object({});
    if (method == "tools/list") return Json::object({{"tools", tools}});
    if (method != "initialize") return std::nullopt;
    const auto* wanted = std::ranges::find(versions, request["params"]["protocolVersion"].view());
    return Json::object({{"protocolVersion", wanted != versions.end() ? *wanted : versions.front()},
                         {"capabilities", Json::object({{"tools", Json::object({})}})},
                         {"serverInfo", Json::object({{"name", "cordon"}, {"version", "1"}})}});
}

std::string answer_to(const Json& request, const std::optional<Json>& result) {
    const Json answer = Json::object({{"jsonrpc", "2.0"}, {"id", request["id"]}});
    if (result) return answer.with("result", *result).dump();
    return answer.with("error", Json::object({{"code", no_such_method}, {"message", "no such method"}})).dump();
}

}  // namespace cordon::mcp
