#pragma once

#include <optional>
#include <string>
#include <vector>
#include "supervisor/job.hpp"

namespace cordon::agents {

// The parts that cordon plays inside the sandbox, with the agent's own rights. Git has to read the hostile checkout
// there, where it can reach nothing else and sees no credential.

inline constexpr const char* inside_word = "--inside";
// The agent's instructions. The starter may add to them.
inline constexpr const char* instructions_file = "/run/cordon/notes/instructions.md";

// Where a review's change comes from.
struct ChangeRequest {
    std::string base;         // --base, or empty
    std::string pull_base;    // the branch or commit that a pull request goes into, if this is a run for one
    std::string repository;   // on GitHub
    std::string pull_number;  // empty if it is not known
};

// What is done just before the agent starts.
struct StarterOrder {
    std::optional<ChangeRequest> change;
    bool undo_checkouts_variables = false;  // for Claude Code
    bool quiet = false;
};

// Has the job start through cordon's own program.
void add_starter(supervisor::Job& job, const StarterOrder& order);
// The command of the MCP server with git's tools, in a job that has a starter.
std::vector<std::string> git_tools_command();

// `words` follow inside_word.
int inside_main(const std::vector<std::string>& words);

}  // namespace cordon::agents
