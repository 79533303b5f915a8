#pragma once

#include <string>
#include <vector>

#include "supervisor/layers/kept_runs.hpp"
#include "supervisor/patches/advice.hpp"
#include "supervisor/state/run_index.hpp"
#include "supervisor/state/work_folder.hpp"
#include "workspace/diff/collect.hpp"

// A run that is killed, or cannot write its patch, leaves the agent's edits in its work folder. The caller's next
// command makes the patch from there.
namespace cordon::supervisor {

// All that a later command needs to make the patch. It is written to the work folder before the agent starts.
struct UnsavedWork {
    RunEntry run;
    std::string state;
    uid_t caller = 0;
    std::string apply_options;
    workspace::CollectSettings settings;
    std::vector<std::string> new_folders;  // as in the workspace's Mount
    bool agent_held_secrets = false;       // the next command may not know them, and so cannot screen them
    std::string boot_id;
    std::vector<workspace::LowerLayer> layers;  // as in the workspace's Mount, less the agent's own
    std::vector<std::string> holds;
    KeptRun to_keep;
    SandboxOutline outline;
};

// From here on the work folder stays until note_work_saved is called.
void note_unsaved_work(const WorkFolder& work, UnsavedWork unsaved);
void note_work_saved(const WorkFolder& work, const RunIndex& index, const RunEntry& run);

// Clears what killed runs left: saves their edits, and finishes or undoes their patches. Returns what the operator
// should know.
std::vector<std::string> clear_abandoned_work(const Environment& environment);

}  // namespace cordon::supervisor
