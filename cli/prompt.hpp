#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "policy/policy.hpp"

namespace cordon::cli {

inline constexpr std::size_t longest_prompt = 8 << 20;

// A file that an option names. Throws unless it is UTF-8.
std::string read_text(const std::string& path, const policy::Policy& policy, std::size_t limit);

// From the argument, the file and standard input. Empty for the agent's own screen.
std::optional<std::string> read_prompt(const ClaudeArguments& arguments, const policy::Policy& policy);

}  // namespace cordon::cli
