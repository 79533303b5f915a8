#pragma once

#include <vector>

#include "workspace/diff/differences.hpp"

// What the agent wrote on purpose and cannot come back goes to withheld.patch, so that it is not lost.
namespace cordon::workspace {

// Marks the dropped files that are to be saved.
void set_aside_dropped_files(const Collection& collection, Differences& differences);

// Adds, as withheld, the agent's versions of files that it left only in a stash, a branch, a tag or a worktree.
// Returns a record of each stash, branch and worktree that does not come back.
std::vector<audit::Change> set_aside_parked_work(const Collection& collection, Differences& differences);

}  // namespace cordon::workspace
