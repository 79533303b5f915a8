#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "workspace/conflict.hpp"

namespace cordon::workspace {

struct ApplyRequest {
    std::string workspace;
    int patch = -1;                 // hostile: it is checked again
    std::vector<std::string> hide;  // the policy's patterns, which follow the defaults
    std::vector<std::string> protect;
    std::string journal;  // an empty folder of ours, which outlives this process if it is killed
    std::string search_path;
    std::string listing;  // from the run's survey; if empty, the tree is walked again
};

// Applies all of the patch and returns how many paths changed, or throws and has changed nothing.
// It throws a Conflict if the checkout has changed meanwhile. Call it with the rights of the workspace's owner.
std::size_t apply_patch(const ApplyRequest& request);

// Finishes or undoes an apply that was killed. Returns a sentence for the operator if there was one.
// Call it with the same rights as apply_patch. It leaves alone an apply that is still running.
std::optional<std::string> recover_apply(const std::string& journal);

}  // namespace cordon::workspace
