// cordon apply and cordon undo.
#include "supervisor/patches/apply.hpp"

#include "audit/seal.hpp"
#include "base/error.hpp"
#include "base/say.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "cli/run_folder.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/patches/advice.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/workers/worker.hpp"

namespace cordon::cli {
namespace {

// A patch that only adds files applies anywhere, so being in the wrong project would go unnoticed.
void refuse_other_project(const RunEntry& run, const std::string& workspace) {
    std::string original = supervisor::in_worker({}, [&] { return read_overview(run.folder).workspace; });
    if (original.empty()) original = run.workspace;
    if (original != workspace && sandbox::is_folder(original)) {
        fail("that run was in {}, not in {}; go there, or say which with --workspace", original, workspace);
    }
}

Fd open_patch(const std::string& folder) {
    const std::string path = folder + "/changes.patch";
    Fd patch = open_run_file(folder, "changes.patch");
    if (!patch && has_run_file(folder, "changes.patch")) fail("{} is not a plain file", path);
    if (!patch) fail("there is no {}; only a run with --mode fix leaves a patch, when it ends", path);
    return patch;
}

// Returns the SHA-256 that the patch must have, or empty if none is known. Throws if the log cannot vouch for a patch.
std::string vouched_digest(const RunEntry& run, const std::optional<std::string>& digest) {
    const Fd log = open_run_file(run.folder, "audit.jsonl");
    if (!log && digest) fail("--digest needs the run's log, and {} holds no plain file audit.jsonl", run.folder);
    std::string noted = digest || run.id.empty() ? "" : callers_runs().patch_digest(run.id);
    if (!log) return noted;
    return supervisor::in_worker({.descriptors = {log.get()}}, [&]() -> std::string {
        const auto [report, fault] = audit::check_log(log.get(), digest);
        const char* cure = digest ? "" : "; to apply it all the same, add --force";
        if (!report.end && !noted.empty()) return noted;
        if (!fault.empty()) fail("the run's log does not vouch for the patch: {}{}", fault, cure);
        if (!report.covers_files && digest)
            fail("an older cordon wrote this log, so its digest does not cover the patch; leave out --digest");
        std::string sealed = audit::sealed_digest(report, "changes.patch");
        if (report.covers_files && sealed.empty()) fail("the run's log says that it made no patch{}", cure);
        return sealed;
    });
}

workspace::Target target_of(const policy::Policy& policy, const Environment& environment) {
    return {.workspace = policy.workspace,
            .hide = policy.files.hide,
            .protect = policy.files.protect,
            .git = workspace::git_environment(environment, sandbox::the_caller().home)};
}

[[noreturn]] void explain_missing_undo(const RunEntry& run, const std::string& workspace) {
    const supervisor::RunIndex index = callers_runs();
    if (is_applied(run) && (run.workspace.empty() || index.applied_to(run.id) == workspace)) {
        fail(
            "the record that undoing that patch needs is gone, or was never made; cordon keeps the newest, for {} days",
            supervisor::private_files_lifetime.count());
    }
    for (const std::string& id : index.ids()) {
        if (index.applied_to(id) != workspace || !supervisor::open_undo_record(index, id, workspace)) continue;
        fail("the patch in {} is not applied to {}; the latest applied patch is that of the run {}", run.folder,
             workspace, id);
    }
    fail("the patch in {} is not applied to {}, so there is nothing to undo", run.folder, workspace);
}

}  // namespace

// The run folder may be an untrusted CI artifact, so the rules come from this command line, never from its audit.
int apply(const std::optional<std::string>& named, const PolicyArguments& arguments, bool forced,
          const std::optional<std::string>& digest) {
    RunEntry run = find_run(named, Having::patch, arguments.workspace,
                            arguments.workspace ? Elsewhere::taken : Elsewhere::refused);
    const Fd patch = open_patch(run.folder);
    const std::string expected = digest   ? vouched_digest(run, typed_digest(*digest))
                                 : forced ? ""
                                          : vouched_digest(run, {});
    if (size_of(patch.get()) == 0) {
        if (!expected.empty() && expected != sha256("")) throw Error(workspace::altered_patch_message);
        say(fmt::format("the patch is empty, so there is nothing to apply{}",
                        has_run_file(run.folder, "withheld.patch")
                            ? "; what was withheld is in " + run.folder + "/withheld.patch"
                            : ""));
        return 0;
    }
    const auto environment = Environment::of_process();
    const policy::Policy policy = load_policy(arguments);
    if (!arguments.workspace) refuse_other_project(run, policy.workspace);
    const supervisor::RunIndex index = callers_runs();
    const std::string name = run.id.empty() || !index.owns_folder(run) ? shell_word(run.folder) : run.id;
    if (run.workspace.empty()) {
        const RunOverview made = supervisor::in_worker({}, [&] { return read_overview(run.folder); });
        const bool was_applied_here = made.applied && made.workspace == policy.workspace;
        run = index.add({run.id, run.folder, policy.workspace});
        if (was_applied_here) index.note_applied_to(run.id, policy.workspace);
    }

    const supervisor::WorkFolder work(supervisor::work_area(environment));
    try {
        const workspace::Applied applied =
            supervisor::apply_as_owner({run, target_of(policy, environment), patch.get(),
                                        sandbox::path_to_trusted_git(environment, policy.workspace), forced, expected},
                                       index, work);
        say(fmt::format("applied {} to {}; {}", counted(applied.changes, "change"), policy.workspace,
                        applied.why_no_undo.empty() ? "to take that back: cordon undo " + run.id
                                                    : "cordon cannot undo that: " + applied.why_no_undo));
    } catch (const workspace::Held& held) {
        fail("{}. {}", held.what(), supervisor::advice_on_held({name, options_for_apply(arguments)}));
    }
    return 0;
}

int undo(const std::optional<std::string>& named, PolicyArguments arguments) {
    const supervisor::RunIndex index = callers_runs();
    // The undo record is in the caller's state folder, so an id is enough even if the run's folder is gone.
    const auto by_id = index.find(named.value_or(""));
    const RunEntry run = by_id ? *by_id : find_run(named, Having::patch, arguments.workspace);
    const std::string applied_to = index.applied_to(run.id);
    if (!arguments.workspace && !applied_to.empty() &&
        !supervisor::open_undo_record(index, run.id, locate_workspace({}))) {
        arguments.workspace = applied_to;
    }
    const auto environment = Environment::of_process();
    const policy::Policy policy = load_policy(arguments);
    const Fd record = supervisor::open_undo_record(index, run.id, policy.workspace);
    if (!record) explain_missing_undo(run, policy.workspace);

    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const std::size_t count = supervisor::undo_as_owner(run, target_of(policy, environment), record.get(), index, work);
    say(count == 0 ? policy.workspace + " is already as it was before that patch"
                   : fmt::format("undid {} in {}; the patch is still in {}", counted(count, "change"), policy.workspace,
                                 run.folder));
    return 0;
}

}  // namespace cordon::cli
