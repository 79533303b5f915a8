#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/init/init.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/layers/kept_runs.hpp"
#include "supervisor/patches/rescue.hpp"
#include "supervisor/patches/save.hpp"

namespace cordon::supervisor {

// The part of a run that only fix mode has: from before the agent starts to the patch in the checkout.
class FixRun {
public:
    struct Setup {
        const sandbox::SandboxPlan& plan;
        const policy::Policy& policy;
        workspace::GitEnvironment git;
        const RunIndex& index;
        const RunEntry& run;
        const WorkFolder& work;
        const KnownSecrets& secrets;
        std::string apply_options;
        std::string search_path;
        workspace::SetUpChanges set_up;
        std::vector<std::string> holds;  // of the earlier run whose edits this one starts with
        KeptRun to_keep;                 // these two are for a later command, in case this run is killed
        SandboxOutline outline;
        std::vector<std::string> brought_back;
    };
    // Construct it just before the survey. From then on, unsaved edits survive on disk even if this process is killed.
    explicit FixRun(const Setup& setup);

    // The file that the survey fills.
    [[nodiscard]] int starting_point() const { return starting_point_.get(); }

    // Call this after the survey, with the folder for the sandbox's storage.
    void follow_outside_edits(const std::string& storage);
    // Call this instead of save() if the agent never started.
    void abandon() const;
    const SavedPatch& save(const sandbox::SandboxHandles& handles, bool output_is_saved);
    // Makes a layer of the saved patch, for the check.
    [[nodiscard]] workspace::LaidPatch lay() const;
    // The files that git shows and that changed outside since then, or since the start if they are the set-up's key.
    [[nodiscard]] std::vector<std::string> changed_since(timespec then) const;
    // From then on, the advice is that applying the patch takes --force.
    void note_not_verified();
    // Applies the saved patch. If it conflicts or is held, this returns the Ending that says so.
    std::optional<Ending> apply();

    [[nodiscard]] const std::optional<workspace::Applied>& applied() const { return applied_; }
    // For the closing summary: what became of the patch, and what can be done next.
    [[nodiscard]] std::vector<std::string> advice() const;

private:
    [[nodiscard]] RunReference words() const;
    [[nodiscard]] workspace::Target target() const;

    Setup setup_;
    workspace::CollectSettings settings_;
    Fd starting_point_;
    SavedPatch saved_;
    Pipe stop_following_;
    std::optional<Worker<workspace::CopiedFrom>> follower_;
    std::optional<workspace::Applied> applied_;
    bool needs_force_ = false;
    std::string advice_;
};

}  // namespace cordon::supervisor
