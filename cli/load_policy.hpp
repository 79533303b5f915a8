#pragma once

#include <cstddef>
#include <string>

#include "cli/commands.hpp"
#include "policy/policy.hpp"

namespace cordon::cli {

// Returns the named folder, or else the git checkout around the current folder, or else the current folder.
std::string locate_workspace(const std::optional<std::string>& named);
// Like locate_workspace, but throws if the workspace contains the caller's home folder.
std::string find_workspace(const std::optional<std::string>& named);

policy::Policy load_policy(const PolicyArguments& arguments);

// Returns the options that make a later `cordon apply` follow the same rules, shell-quoted and each after a space.
std::string options_for_apply(const PolicyArguments& arguments);

}  // namespace cordon::cli
