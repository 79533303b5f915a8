#pragma once

#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "policy/policy.hpp"

namespace cordon::cli {

// Joins the prompt argument, the prompt file and standard input. Returns nothing if the agent is to run interactively.
std::optional<std::string> read_prompt(const AgentArguments& arguments, const policy::Policy& policy);

}  // namespace cordon::cli
