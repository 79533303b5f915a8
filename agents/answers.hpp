#pragma once

#include <functional>
#include <string>
#include "agents/agent.hpp"
#include "base/json.hpp"

namespace cordon::agents {

// What reading any agent's output shares. All of it runs in a worker.

// Calls `handle` for each line of JSON, until the output ends. `title` names the agent in errors.
void follow_events(int output, std::string_view title, const std::function<void(Json event)>& handle);
// Shows a tool call as progress, with the most telling member of its input.
void show_call(std::string name, const Json& input, const Screen& secrets);

supervisor::Ending no_result(std::string message);
supervisor::Ending failure_of(std::string_view title, const std::string& words, const Screen& secrets);
// Prints the answer. With a schema, the answer is `structured`, which must fit it and also goes to result.json.
supervisor::Ending give_answer(const std::string& text, const Json& structured, const supervisor::AgentOutput& agent,
                               const AnswerSettings& settings);
// The JSON in a model's text, which may be in a code block. Null if there is none.
Json json_in(std::string_view text);

}  // namespace cordon::agents
