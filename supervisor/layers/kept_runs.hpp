#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/move_only_list.hpp"
#include "policy/rules/phases.hpp"
#include "supervisor/layers/sealing.hpp"
#include "supervisor/patches/save.hpp"

// What a run leaves for --continue: its home, its ignored files and its patch. A run that carried on keeps only what it
// added, and names the runs whose layers lie below its own.
namespace cordon::supervisor {

inline constexpr std::chrono::days kept_runs_lifetime{7};

struct KeptRun {
    int format = 1;
    std::string id;
    std::string folder;  // that the command started in
    std::string place;   // the branch or commit that was checked out
    policy::Reach reach;
    bool had_setup = false;
    bool had_check = false;
    bool could_edit = false;           // a review passes on the edits that it was shown
    std::vector<std::string> earlier;  // their ids, the newest first

    // These are known at the run's end.
    workspace::Sealed sealed;
    std::vector<std::string> holds;
    std::vector<std::string> withheld_paths;
    bool made_commits = false;
};

// Keeps nothing if the run left nothing. Returns what the operator should know, or nothing in that case.
std::optional<std::vector<std::string>> keep_run(const std::string& state, KeptRun run, const SandboxOutline& outline,
                                                 Written written, const SavedPatch* patch, const KnownSecrets& secrets);

// A kept run, with all the layers that it builds on, which cannot be removed while this lives.
struct EarlierRun {
    KeptRun kept;
    KeptRun edited;                             // the newest of those runs that could edit
    std::string entry;                          // the folder with that one's patches
    std::vector<workspace::LowerLayer> layers;  // the topmost first
    std::vector<std::string> ignored;           // the topmost paths of those layers in the workspace
    MoveOnlyList<Fd> locks;
};

// The ids of the workspace's kept runs, the newest first.
std::vector<std::string> kept_runs_in(const std::string& state, const std::string& workspace);
// Returns nothing if that run is not kept, or one that it builds on has expired.
std::unique_ptr<EarlierRun> open_kept_run(const std::string& state, const std::string& workspace,
                                          const std::string& id);
// What a merge of that run's patch needs, if it is kept.
Fd open_bases(const std::string& state, const std::string& id);

// The size of what each run has kept, by its id.
std::map<std::string, std::uint64_t> sizes_of_kept_runs(const std::string& state);
void remove_kept_run(const std::string& state, const std::string& id);
void expire_kept_runs(const std::string& state);

}  // namespace cordon::supervisor
