#include "proxy/model/tool_calls.hpp"

#include <algorithm>
#include <array>

#include "policy/json_walk.hpp"
#include "proxy/json.hpp"

namespace cordon::proxy {
namespace {

// The keys that say what a call acts on, the most telling first.
constexpr std::array<std::string_view, 10> subject_keys{
    "command", "file_path", "notebook_path", "url", "pattern", "query", "path", "skill", "description", "prompt"};

std::string subject_of_call(const std::string& input) {
    std::map<std::string, std::string, std::less<>> texts;
    if (const auto whole = parse_json(input)) {
        for (const std::string_view key : subject_keys) texts.emplace(key, text_member(*whole, key));
    } else {
        // It was cut short, as a call that writes a large file is.
        policy::walk_json(input, [&](const policy::JsonItem& item) {
            if (item.path.size() == 1) texts.emplace(item.path.front(), item.text);
            return item.path.empty();
        });
    }
    for (const std::string_view key : subject_keys) {
        const auto found = texts.find(key);
        if (found != texts.end() && !found->second.empty()) return found->second;
    }
    return input == "{}" ? "" : input;
}

}  // namespace

void ToolCalls::record(const ToolCall& call) {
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
            audit::Tool{call.mapped().record.name, {false, "the client itself refused it", ""}, "", call.mapped().seq});
}

}  // namespace cordon::proxy
