#include "supervisor/phases/carry_on.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "workspace/layers/setup_inputs.hpp"

namespace cordon::supervisor {
namespace {

Ending cannot_carry_on(const EarlierRun& earlier, const std::string& why) {
    return {outcome::conflict, exit_status::cordon_failed,
            fmt::format("cannot carry on from the run {}: {}. Put that back as it was, or start without --continue; "
                        "to see that run's edits: cordon diff {}",
                        earlier.kept.id, why, earlier.edited.id)};
}

}  // namespace

bool has_unapplied_edits(const EarlierRun& earlier, const RunIndex& index, const std::string& workspace) {
    struct stat patch{};
    return ::stat((earlier.entry + "/changes.patch").c_str(), &patch) == 0 && patch.st_size > 0 &&
           index.applied_to(earlier.edited.id) != workspace;
}

bool has_unapplied_edits(const RunOrder& order) {
    const auto& earlier = order.settings.earlier;
    return earlier && has_unapplied_edits(*earlier, RunIndex(order.state_folder), order.policy.workspace);
}

void bring_back_files(const RunContext& run, sandbox::SandboxPlan& draft) {
    const EarlierRun& earlier = *run.order.settings.earlier;
    run.show_progress("carrying on from the run " + earlier.kept.id +
                      (has_unapplied_edits(run.order) ? ", with its unapplied edits" : ""));
    const auto find_misfit = [&] { return workspace::first_misfit({.ignored = earlier.ignored}, draft.workspace); };
    if (const std::string path = earlier.ignored.empty() ? "" : in_worker({}, find_misfit); !path.empty())
        throw cannot_carry_on(earlier, "it left its own " + path + ", which git now tracks");
    sandbox::add_layers(draft, earlier.layers);
    if (earlier.kept.had_setup && !run.order.setup)
        run.notes.emplace_back("the earlier run had a set-up, whose files were not there; give the same one again");
    if (earlier.edited.had_check && !run.order.check && run.order.policy.mode == policy::Mode::fix)
        run.notes.emplace_back(
            "not verified: the earlier run had a check, and this one has none; give the same one again");
}

void bring_back_edits(const RunContext& run, sandbox::SandboxPlan& plan, int starting_point) {
    const EarlierRun& earlier = *run.order.settings.earlier;
    if (::access((earlier.entry + "/changes.patch").c_str(), F_OK) != 0) return;
    const policy::Policy& policy = run.order.policy;
    const auto open = [&](const char* name) {
        return Fd(::open((earlier.entry + name).c_str(), O_RDONLY | O_CLOEXEC));
    };
    const Fd patch = has_unapplied_edits(run.order) ? open("/changes.patch") : Fd();
    const Fd withheld = open("/withheld.patch");
    const Fd bases = open("/bases");
    if (!patch && earlier.edited.withheld_paths.empty()) return;
    if (!run.work) run.work.emplace(run.order.work_area);
    const workspace::Target target{policy.workspace, policy.files.hide, policy.files.protect, "", run.order.git};
    const workspace::LaidPatch laid = lay_patch({target, run.order.search_path, starting_point, patch.get(),
                                                 bases.get(), withheld.get(), earlier.edited.withheld_paths},
                                                *run.work, run.order.secrets);
    if (!laid.conflict.empty())
        throw cannot_carry_on(
            earlier, "its edits conflict with the checkout's: " + laid.conflict.substr(0, laid.conflict.find("; ")));
    sandbox::add_layers(plan, {laid.layer});
    plan.mounts.at(plan.workspace).top_layer_is_agents = true;
    if (!laid.left_out.empty()) {
        run.notes.push_back(
            fmt::format("did not bring back the edits to {}, which hold a secret or may not reach the checkout; they "
                        "are still in the run {}",
                        first_few(laid.left_out), earlier.edited.id));
    }
    if (patch && earlier.edited.made_commits) {
        run.notes.push_back(
            fmt::format("the commits of the run {0} came back as edits; to get them: cordon apply --branch NAME {0}",
                        earlier.edited.id));
    }
}

}  // namespace cordon::supervisor
