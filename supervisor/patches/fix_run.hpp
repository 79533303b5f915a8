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
    };
    // Call it just before the survey. From then on the agent's edits outlive this process until they are saved.
    explicit FixRun(const Setup& setup);

    // The file that the survey fills.
    [[nodiscard]] int starting_point() const { return starting_point_.get(); }

    // For a run whose agent never started.
    void abandon() const;
    const SavedPatch& save(const sandbox::SandboxHandles& handles, bool output_is_saved);
    // Returns how the run ends if the patch does not go in.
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
