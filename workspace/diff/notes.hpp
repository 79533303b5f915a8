#pragma once

#include <vector>

#include "workspace/diff/differences.hpp"

namespace cordon::workspace {

// Adds to `notes` what git's format cannot say of the accepted changes: empty folders, and permissions.
// Returns a record of each change to a folder, and of each permission that is not carried back.
std::vector<audit::Change> note_folders_and_permissions(const Collection& collection, Differences& differences,
                                                        PatchNotes& notes);

}  // namespace cordon::workspace
