#pragma once

#include "agents/agent.hpp"

namespace cordon::agents::gemini_cli {

inline constexpr const char* name = "gemini";
inline constexpr const char* title = "Gemini CLI";

Launch launch(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy);
supervisor::Ending read_answer(const supervisor::AgentOutput& output, const AnswerSettings& settings);
std::vector<std::string> conversations(const std::string& home);

}  // namespace cordon::agents::gemini_cli
