#pragma once

#include "workspace/diff/collection.hpp"

namespace cordon::workspace {

// Finds out whether the real file changed outside the sandbox during the run. If so, it makes the difference start from
// the content that the agent's copy was made from, so that applying it merges the two. Where that content is uncertain
// it holds the patch, and where the two cannot be merged it marks the file as changed outside.
void account_for_outside_change(const Collection& collection, FileDifference& file, const std::string& on_disk,
                                const std::string& agents);

}  // namespace cordon::workspace
