#pragma once

#include <string>
#include <vector>

#include "supervisor/state/run_index.hpp"
#include "supervisor/state/work_folder.hpp"
#include "supervisor/workers/known_secrets.hpp"
#include "workspace/diff/collect.hpp"
#include "workspace/diff/output.hpp"

// Brings a run's work out of the sandbox, each step in a worker.
namespace cordon::supervisor {

// The name of the file, in the work folder, that holds what the survey found in the workspace.
inline constexpr const char* starting_point_file = "start";

// What an agent left behind.
struct LeftWork {
    const WorkFolder& work;
    const workspace::CollectSettings& settings;
    const KnownSecrets& secrets;
    int view = -1;  // the workspace as the agent left it
    int storage = -1;
    bool output_is_saved = false;    // all of CORDON_OUTPUT was saved, so a file moved there is not lost
    std::vector<std::string> holds;  // reasons to hold the patch that are known before it is made
    workspace::CopiedFrom copied_from;
};

struct SavedPatch {
    RunEntry run;  // the run whose folder holds the patch
    workspace::Collected collected;
    std::vector<audit::FileDigest> files;  // changes.patch comes first
    std::vector<std::string> notes;
    Fd bases;  // for a merge, if git does not have all that the patch started from

    [[nodiscard]] bool has_changes() const;
    [[nodiscard]] bool has_bundle() const { return collected.commits > 0 && collected.bundle_is_private.empty(); }
};

// Writes changes.patch and withheld.patch, each whole or not at all. If they cannot be written to a folder that --out
// named, they go to a new run folder in the caller's state folder.
SavedPatch save_patches(const LeftWork& left, const RunIndex& index, const RunEntry& run);

// Copies the plain files below `from` to output/ in the run folder.
workspace::SavedOutput save_output(int from, const std::string& run_folder, const KnownSecrets& secrets);

}  // namespace cordon::supervisor
