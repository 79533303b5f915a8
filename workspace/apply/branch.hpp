#pragma once

#include <string>

#include "workspace/apply/apply.hpp"

namespace cordon::workspace {

struct BranchRequest {
    ApplyRequest patch;  // its journal is used as scratch space
    std::string name;
    int bundle = -1;  // hostile; -1 if the agent made no commits
};

// Makes one new branch of the agent's commits, with its uncommitted edits as a last commit, and returns how many new
// commits it has. It throws, and changes nothing, if any of them touches a path that a patch may not.
std::size_t make_branch(const BranchRequest& request);

}  // namespace cordon::workspace
