// Reads Claude Code's stream-json to its end.
#include "agents/answers.hpp"
#include "agents/claude_code/claude_code.hpp"

namespace cordon::agents::claude_code {

supervisor::Ending read_answer(const supervisor::AgentOutput& agent, const AnswerSettings& settings) {
    Json closing;
    follow_events(agent.output, title, [&](Json event) {
        for (const Json& block : event["message"]["content"].items()) {
            if (block["type"].view() == "tool_use" && !settings.quiet)
                show_call(block["name"].text(), block["input"], agent.secrets);
        }
        if (event["type"].view() == "result") closing = std::move(event);
    });
    if (closing.is_null()) return no_result("Claude Code ended without an answer");
    const std::string words = closing["result"].text();
    if (closing["is_error"].is_true())
        return failure_of(title, words.empty() ? closing["subtype"].text() : words, agent.secrets);
    return give_answer(words, closing["structured_output"], agent, settings);
}

}  // namespace cordon::agents::claude_code
