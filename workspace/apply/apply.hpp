#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "workspace/git/settings.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/scan/listing.hpp"

// Call each of these with the rights of the workspace's owner.
namespace cordon::workspace {

// Where a change is to be made, and under which rules.
struct Target {
    std::string workspace;
    std::vector<std::string> hide;  // the policy's patterns, which follow the defaults
    std::vector<std::string> protect;
    std::string journal;  // an empty folder of ours, which outlives this process if it is killed
    GitEnvironment git;
};

struct ApplyRequest {
    Target target;
    int patch = -1;  // hostile: it is checked again
    std::string search_path;
    bool forced = false;                   // applies a patch even if it was held or edited
    int undo_record = -1;                  // an empty file for what undo_apply needs, or -1
    const ListingData* listing = nullptr;  // from the run's survey; if null, the tree is walked again
    std::string sha256;                    // the digest that the patch must have, or empty
    int private_patch = -1;                // the full patch, if `patch` omits changes that hold a secret
    int bases = -1;                        // the run's file of encoded Bases, or -1
    int earlier_undo_record = -1;          // of an earlier apply of this patch here, or -1
};

inline constexpr const char* altered_patch_message =
    "changes.patch is not the patch that the run made. If you edited it, use --force, without --digest";

struct Applied {
    std::size_t changes = 0;
    std::string why_no_undo;                    // empty if the record was written
    std::map<std::string, std::string> merged;  // the resulting id of each file that had changed in the checkout too
};

// Applies all of the patch, or throws and has changed nothing. It throws a Conflict if the checkout has changed
// meanwhile, and a Held if the patch takes --force.
Applied apply_patch(const ApplyRequest& request);

// Puts back all that an apply changed and returns how many paths that was, or throws and has changed nothing.
// It throws a Conflict if someone has changed one of them since.
std::size_t undo_apply(const Target& target, int undo_record);

// Finishes or undoes an apply that was killed, and returns a sentence about it for the operator.
// Returns nothing if there was no such apply, or if it is still running.
std::optional<std::string> recover_apply(const std::string& journal);

}  // namespace cordon::workspace
