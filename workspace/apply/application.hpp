#pragma once

#include <map>
#include <memory>
#include <string>

#include "workspace/apply/locked_tree.hpp"
#include "workspace/apply/transaction.hpp"
#include "workspace/git/run_git.hpp"

// Working out what a patch does to the checkout as it is now, without changing anything.
namespace cordon::workspace {

struct PrepareOptions {
    ScratchGit git;
    bool forced = false;
    int bases = -1;                   // a file of encoded Bases, or -1
    bool leaves_out_ignored = false;  // rather than refusing the patch
};

struct Prepared {
    TreeChanges changes;
    std::map<std::string, std::string> merged;  // the resulting id of each file that had changed in the checkout too
    std::vector<std::string> left_out;          // the new paths that git would ignore
    std::size_t already_done = 0;               // how many files the checkout has as the patch wants them
    std::shared_ptr<const void> sources;        // what the changes' functions read from
};

// Makes every check. Throws a Conflict that names the files that cannot be merged. `patch` and `tree` must outlive the
// result.
Prepared prepare_changes(const Patch& patch, LockedTree& tree, const PrepareOptions& options);

}  // namespace cordon::workspace
