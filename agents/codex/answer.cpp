// Reads the events of `codex exec --json` to their end.
#include "agents/answers.hpp"
#include "agents/codex/codex.hpp"

namespace cordon::agents::codex {
namespace {

void show_item(const Json& item, const Screen& secrets) {
    const std::string_view type = item["type"].view();
    if (type == "command_execution") show_call("Bash", item, secrets);
    if (type == "mcp_tool_call")
        show_call("mcp__" + item["server"].text() + "__" + item["tool"].text(), item["arguments"], secrets);
    for (const Json& change : item["changes"].items()) show_call("Edit", change, secrets);
}

}  // namespace

supervisor::Ending read_answer(const supervisor::AgentOutput& agent, const AnswerSettings& settings) {
    std::string words;
    Json closing;
    follow_events(agent.output, title, [&](Json event) {
        const std::string type = event["type"].text();
        if (type == "item.started" && !settings.quiet) show_item(event["item"], agent.secrets);
        if (type == "item.completed" && event["item"]["type"].view() == "agent_message")
            words = event["item"]["text"].text();
        if (type == "turn.completed" || type == "turn.failed") closing = std::move(event);
    });
    if (closing.is_null()) return no_result("Codex ended without an answer");
    if (!closing.has("error")) return give_answer(words, json_in(words), agent, settings);
    const std::string message = closing["error"]["message"].text();
    const Json inner = json_in(message)["error"]["message"];
    return failure_of(title, inner.is_null() ? message : inner.text(), agent.secrets);
}

}  // namespace cordon::agents::codex
