#pragma once

#include "workspace/diff/differences.hpp"

namespace cordon::workspace {

// Writes the commits that the run made in the workspace's own repository, as a git bundle: those of HEAD and of each
// branch, and never a stash. What the agent left uncommitted goes on top of HEAD, as uncommitted_ref.
void write_bundle(const Collection& collection, const Differences& found, Collected& collected);

}  // namespace cordon::workspace
