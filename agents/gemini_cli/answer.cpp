// Reads Gemini CLI's stream-json to its end.
#include "agents/answers.hpp"
#include "agents/gemini_cli/gemini_cli.hpp"

namespace cordon::agents::gemini_cli {

supervisor::Ending read_answer(const supervisor::AgentOutput& agent, const AnswerSettings& settings) {
    std::string words;
    std::string error;
    Json closing;
    follow_events(agent.output, title, [&](Json event) {
        const std::string type = event["type"].text();
        if (type == "message" && event["role"].view() == "assistant") words += event["content"].view();
        if (type == "error") error = event["message"].text();
        if (type == "tool_use") {
            // The answer is what follows the last call.
            words.clear();
            if (!settings.quiet) show_call(event["tool_name"].text(), event["parameters"], agent.secrets);
        }
        if (type == "result") closing = std::move(event);
    });
    if (closing.is_null()) return no_result("Gemini CLI ended without an answer");
    if (closing["status"].view() == "success") return give_answer(words, json_in(words), agent, settings);
    return failure_of(title, closing.has("error") ? closing["error"]["message"].text() : error, agent.secrets);
}

}  // namespace cordon::agents::gemini_cli
