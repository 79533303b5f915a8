#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/order.hpp"
#include "supervisor/run_record.hpp"
#include "supervisor/sandboxes/sandbox.hpp"
#include "supervisor/sandboxes/survey.hpp"

namespace cordon::supervisor {

// What the phases of one run share.
struct RunContext {
    const RunOrder& order;
    RunRecord& record;
    const Operator& person;
    std::optional<WorkFolder>& work;
    std::vector<std::string>& notes;  // for the closing summary

    // Hides cordon's own folders in a plan.
    void hide_own_folders(sandbox::SandboxPlan& draft) const;
    // Surveys the caller's files for a plan. Throws an Ending if the operator cancels, or the time runs out.
    [[nodiscard]] FinishedPlan finish_plan(sandbox::SandboxPlan draft, int starting_point = -1) const;
    // Makes a folder for a sandbox's storage. The result is empty if that must be kept in memory.
    [[nodiscard]] std::string make_storage(const std::string& name) const;
    // Records what a sandbox's command probably missed. `output` is the end of what it printed.
    void record_missed(const sandbox::SandboxPlan& plan, const policy::Policy& policy, const Sandbox& sandbox,
                       const Ending& ending, std::string output) const;
    void show_progress(const std::string& text) const;
};

// One run of the set-up's or the check's command, in a sandbox and with a proxy of its own. What it wrote is
// removed with the work folder, or when the next step starts.
class Step {
public:
    struct Names {
        const char* phase;  // in the audit
        const char* title;  // for the operator
        const char* log;    // in the run folder
    };

    // Runs the command to its end, over `layers`. It throws an Ending if the run was cancelled or cordon failed.
    Step(const RunContext& run, const StepOrder& order, const Names& names,
         const std::vector<workspace::LowerLayer>& layers);

    [[nodiscard]] const Ending& ending() const { return ending_; }
    // The last lines of its output.
    [[nodiscard]] std::string log_tail() const;
    [[nodiscard]] const std::vector<audit::Hidden>& hidden() const { return hidden_; }
    [[nodiscard]] workspace::Sealed seal(workspace::Keeping keeping, const std::string& destination) const;

private:
    const RunContext& run_;
    const StepOrder& order_;
    int log_;
    std::string storage_;
    SandboxOutline outline_;
    std::vector<audit::Hidden> hidden_;
    std::optional<Sandbox> sandbox_;
    Ending ending_;
};

}  // namespace cordon::supervisor
