#pragma once

#include <string>

#include "workspace/apply/locked_tree.hpp"
#include "workspace/git/commits.hpp"

namespace cordon::workspace {

// Judges each commit in `range`, which is input for git rev-list, as a patch is judged. A merge answers for what
// differs from the merge that git itself would make. Returns how many commits there are, or throws at the first that
// is refused. With `forced`, a commit may add a file that git ignores.
std::size_t check_commits(const Quarantine& git, const std::string& range, LockedTree& tree, bool forced);

}  // namespace cordon::workspace
