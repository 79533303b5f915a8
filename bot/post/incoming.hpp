#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/commands/job.hpp"
#include "bot/github/git.hpp"
#include "bot/github/stack.hpp"
#include "workspace/rules/path_rules.hpp"

// Checks on what analyze handed over, all of which is hostile. Each throws if it finds a fault.
namespace cordon::bot {

// Reads a file in the folder, or returns nothing if it is missing. It must be a plain file, not a symlink.
std::optional<std::string> read_incoming(const std::string& folder, const char* name, std::size_t limit);

// Returns the files that the patch changes when it is applied to the commit `start`, which must be in `git`.
std::vector<FileChange> changes_in(std::string_view patch, const std::string& start, const workspace::PathRules& rules,
                                   const Git& git);
std::vector<std::string> paths_in(std::string_view patch);

// Imports the bundle's commits into `git`, and checks that they are a rebase of the stack. In a protected path, the
// result must be exactly what git's own merge gives.
std::vector<RebasedLayer> layers_in(std::string_view bundle, const Stack& stack, const workspace::PathRules& rules,
                                    const Git& git);

}  // namespace cordon::bot
