#pragma once

#include <cstddef>
#include <string>

#include "cli/commands.hpp"
#include "policy/policy.hpp"

namespace cordon::cli {

// The folder named, else the git checkout around the current folder, else that folder.
std::string locate_workspace(const std::optional<std::string>& named);
// The same, but refuses one that holds HOME.
std::string find_workspace(const std::optional<std::string>& named);

policy::Policy load_policy(const PolicyArguments& arguments);

// The options with which a later `cordon apply` follows the same rules, ready for a shell, each after a blank.
std::string options_for_apply(const PolicyArguments& arguments);

}  // namespace cordon::cli
