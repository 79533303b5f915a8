#pragma once

#include <optional>
#include <string>
#include "agents/agent.hpp"
#include "base/json.hpp"

namespace cordon::agents::claude_code {

// What --trust gives Claude Code: the caller's own set-up and the checkout's, without what may hold a credential.

// Returns what belongs in ~/.claude.json.
Json bring_callers_setup(supervisor::Job& job, policy::Policy& policy);
// Lets undo_checkouts_variables() write the managed settings. Returns false if the checkout has no settings.
bool prepare_to_undo_variables(supervisor::Job& job, const policy::Policy& policy);
// Runs inside the sandbox. It overrides the variables and the key helper that the checkout's settings name.
void undo_checkouts_variables();

// For a run without --trust: the first CLAUDE.md that Claude Code would have loaded, unless it is `instructions`.
std::optional<std::string> unloaded_memory(const policy::Policy& policy,
                                           const std::optional<std::string>& instructions);

}  // namespace cordon::agents::claude_code
