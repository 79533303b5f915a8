#pragma once

#include "workspace/diff/differences.hpp"
#include "workspace/git/run_git.hpp"

namespace cordon::workspace {

// Writes `notes` and the accepted files to changes.patch, and those that are withheld or saved to withheld.patch.
// It holds the contents of only one file in memory at a time.
void write_patches(const Collection& collection, const Differences& differences, const PatchNotes& notes,
                   const ScratchGit& git);

}  // namespace cordon::workspace
