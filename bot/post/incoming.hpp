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

// A plain file in the folder, reached through no symlink, or nothing if it is not there.
std::optional<std::string> read_incoming(const std::string& folder, const char* name, std::size_t limit);

// What the patch makes of the commit `start`, which must be in `git`.
std::vector<FileChange> changes_in(std::string_view patch, const std::string& start, const workspace::PathRules& rules,
                                   const Git& git);
std::vector<std::string> paths_in(std::string_view patch);

// Takes the bundle's commits into `git`, and makes sure that they are a rebase of the stack that changes no
// protected path otherwise than git alone would.
std::vector<RebasedLayer> layers_in(std::string_view bundle, const Stack& stack, const workspace::PathRules& rules,
                                    const Git& git);

}  // namespace cordon::bot
