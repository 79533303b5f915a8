#pragma once

#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "policy/policy.hpp"

namespace cordon::cli {

// From the argument, the file and standard input. Empty for the agent's own screen.
std::optional<std::string> read_prompt(const AgentArguments& arguments, const policy::Policy& policy);

}  // namespace cordon::cli
