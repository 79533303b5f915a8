#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "policy/rules/shell.hpp"

namespace cordon::policy {

// Matches one shell command against what a rule such as Bash(npm test:*) has in its parentheses.

using Words = std::vector<std::string>;

// Whether the command is certain to be one that the pattern means.
bool is_surely_meant(std::string_view pattern, const Words& command);
// Whether it could be one, also behind a program that starts others.
bool may_be_meant(std::string_view pattern, const Words& command);
// Whether the command runs text that cannot be read, as "bash -c" and "eval" do.
bool runs_unread_text(const Words& command);

// Why a pattern cannot work, or nothing.
std::optional<std::string> command_pattern_problem(std::string_view pattern);
// The program that a pattern starts with, unless that has a wildcard.
std::optional<std::string> program_in_pattern(std::string_view pattern);
// A pattern for the command and those like it, unless that would allow any code or the command's words are odd.
std::optional<std::string> pattern_for(const Words& command);

}  // namespace cordon::policy
