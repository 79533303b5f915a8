#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "workspace/diff/collection.hpp"

namespace cordon::workspace {

struct FolderDifference : FolderProposal {
    std::optional<mode_t> old_permissions;  // nothing where there is no folder
    std::optional<mode_t> new_permissions;
};

struct Differences {
    std::deque<FileDifference> files;          // each with the ruling on its own path
    std::deque<FolderDifference> folders;      // every folder on the way to a change, children first
    std::vector<std::string> skipped_folders;  // left out whole
    std::vector<audit::Change> left_out;       // skipped folders, special files and setuid bits
    bool complete = true;                      // false if there were too many changes to look at

    // Returns the changes in the form that the judge takes. The result points into this object.
    [[nodiscard]] Proposals proposals();
};

// Compares the starting tree with the overlay, only where the upper layer says that they may differ.
Differences find_differences(const Collection& collection);

}  // namespace cordon::workspace
