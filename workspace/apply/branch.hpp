#pragma once

#include <string>

#include "workspace/apply/apply.hpp"

namespace cordon::workspace {

struct BranchRequest {
    ApplyRequest patch;  // its journal is used as scratch space
    std::string name;
    int bundle = -1;  // hostile; -1 if the agent made no commits
};

struct MadeBranch {
    std::size_t commits = 0;            // that are new
    std::vector<std::string> left_out;  // the agent's other branches and tags, with commits that it lacks
};

// Makes one new branch of the agent's commits, with its uncommitted edits as a last commit. It throws, and changes
// nothing, if any of them touches a path that a patch may not.
MadeBranch make_branch(const BranchRequest& request);

}  // namespace cordon::workspace
