#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/init/init.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/ending.hpp"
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
    };
    // Construct it just before the survey. From then on, unsaved edits survive on disk even if this process is killed.
    explicit FixRun(const Setup& setup);

    // The file that the survey fills.
    [[nodiscard]] int starting_point() const { return starting_point_.get(); }

    // Call this instead of save() if the agent never started.
    void abandon() const;
    const SavedPatch& save(const sandbox::SandboxHandles& handles, bool output_is_saved);
    // Applies the saved patch. If it conflicts or is held, this returns the Ending that says so.
    std::optional<Ending> apply();

    [[nodiscard]] bool is_applied() const { return applied_; }
    // For the closing summary: what became of the patch, and what can be done next.
    [[nodiscard]] const std::string& advice() const { return advice_; }

private:
    [[nodiscard]] RunReference words() const;

    Setup setup_;
    workspace::CollectSettings settings_;
    Fd starting_point_;
    SavedPatch saved_;
    bool applied_ = false;
    std::string advice_;
};

}  // namespace cordon::supervisor
