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

// In the work folder: what the survey found in the workspace.
inline constexpr const char* starting_point_file = "start";

// What an agent left behind.
struct LeftWork {
    const WorkFolder& work;
    const workspace::CollectSettings& settings;
    const KnownSecrets& secrets;
    int view = -1;  // the workspace as the agent left it
    int storage = -1;
    bool output_is_saved = false;    // all of it, so that a file which was moved there is not lost
    std::vector<std::string> holds;  // known before the patch is made
};

struct SavedPatch {
    RunEntry run;  // whose folder has it
    workspace::Collected collected;
    std::vector<audit::FileDigest> files;  // changes.patch, then withheld.patch
    std::vector<std::string> notes;

    [[nodiscard]] bool has_changes() const;
};

// Writes changes.patch and withheld.patch, each whole or not at all. If the run's folder is one that --out named and
// does not take them, they go to a new run folder in the caller's state.
SavedPatch save_patches(const LeftWork& left, const RunIndex& index, const RunEntry& run);

// Copies the plain files below `from` to output/ in the run folder.
workspace::SavedOutput save_output(int from, const std::string& run_folder, const KnownSecrets& secrets);

}  // namespace cordon::supervisor
