#pragma once

#include "agents/agent.hpp"

namespace cordon::agents::claude_code {

inline constexpr const char* name = "claude";
inline constexpr const char* title = "Claude Code";

Launch launch(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy);
supervisor::Ending read_answer(const supervisor::AgentOutput& output, const AnswerSettings& settings);
std::vector<std::string> conversations(const std::string& home);

void prepare_any_job(supervisor::Job& job);

// These settings win over all others.
inline constexpr const char* managed_settings = "/etc/claude-code/managed-settings.json";

}  // namespace cordon::agents::claude_code
