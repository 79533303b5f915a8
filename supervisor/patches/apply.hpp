#pragma once

#include <optional>
#include <string>

#include "supervisor/state/run_index.hpp"
#include "supervisor/state/work_folder.hpp"
#include "workspace/apply/apply.hpp"
#include "workspace/apply/branch.hpp"

// Changes the real checkout, in a worker that has the rights of its owner. Each of these does all of its work, or
// throws and has changed nothing, unless its worker was killed after the last step.
namespace cordon::supervisor {

struct PatchToApply {
    RunEntry run;
    workspace::Target target;  // its journal is filled in later
    int patch = -1;
    std::string search_path;
    bool forced = false;
    std::string sha256;       // the digest that the patch must have, if known
    int starting_point = -1;  // the survey's file, if the run has just ended; it saves a walk of the tree
    int bases = -1;           // for a merge
};

// If the worker throws a workspace::Conflict or a workspace::Held, this throws the same.
workspace::Applied apply_as_owner(const PatchToApply& patch, const RunIndex& index, const WorkFolder& work);

// Makes a new branch from the bundle, which may be -1, and the patch.
workspace::MadeBranch branch_as_owner(const PatchToApply& patch, int bundle, const std::string& name,
                                      const WorkFolder& work);

// Empty if the run's patch is not applied to that workspace, or if the record has expired.
Fd open_undo_record(const RunIndex& index, const std::string& id, const std::string& workspace);
// Returns how many paths it put back.
std::size_t undo_as_owner(const RunEntry& run, const workspace::Target& target, int record, const RunIndex& index,
                          const WorkFolder& work);

}  // namespace cordon::supervisor
