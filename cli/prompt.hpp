#pragma once

#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "policy/policy.hpp"

namespace cordon::cli {

// Joins the prompt argument, the prompt file and standard input. Returns nothing if the agent is to run interactively.
// If there is no text, it gives `otherwise`, or throws if that is empty too.
std::optional<std::string> read_prompt(const AgentArguments& arguments, const policy::Policy& policy,
                                       std::string_view otherwise);

}  // namespace cordon::cli
