#include "proxy/routes/tool_calls.hpp"

#include <algorithm>
#include <array>

#include "base/json.hpp"

namespace cordon::proxy {
namespace {

// The keys that say what a call acts on, the most telling first.
constexpr std::array<std::string_view, 13> subject_keys{
    "command", "cmd",   "file_path", "filePath", "dir_path",    "notebook_path", "url",
    "pattern", "query", "path",      "skill",    "description", "prompt"};

std::string subject_of_call(const std::string& input) {
    // The input of a call that writes a large file is cut short, so use what was parsed before the error.
    const Json members(parse_json(input, RepeatedKeys::last_wins).document);
    for (const std::string_view key : subject_keys) {
        if (!members[key].view().empty()) return members[key].text();
    }
    return input == "{}" ? "" : input;
}

}  // namespace

void ToolCalls::record(const model::ToolCall& call) {
    constexpr std::size_t most_remembered = 1000;
    audit::Tool record{call.name.substr(0, 256), call.verdict, subject_of_call(call.input)};
    const std::uint64_t seq = recorder_.add(record);
    if (!call.verdict.allowed) return;
    if (allowed_.size() == most_remembered)
        allowed_.erase(std::ranges::min_element(allowed_, {}, [](const auto& entry) { return entry.second.seq; }));
    record.input.clear();
    allowed_.insert_or_assign(call.id.substr(0, 256), Allowed{seq, std::move(record)});
}

void ToolCalls::record_clients_refusal(const std::string& id) {
    auto call = allowed_.extract(id);
    if (call)
        recorder_.add(
            audit::Tool{call.mapped().record.name, {false, "the client itself refused it"}, "", call.mapped().seq});
}

}  // namespace cordon::proxy
