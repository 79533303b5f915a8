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
#include "supervisor/layers/kept_runs.hpp"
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

// What a run's log says of its files.
struct Vouched {
    std::string patch;                  // the SHA-256 that it must have, or empty if none is known
    std::optional<std::string> bundle;  // the same, but empty if the run made none
    bool has_check = false;
    bool passed_check = false;
};

// Throws if the log cannot vouch for a patch, unless that is forced.
Vouched ask_log(const RunEntry& run, const ApplyArguments& options) {
    const std::optional<std::string> digest =
        options.digest ? std::optional(typed_digest(*options.digest)) : std::nullopt;
    if (options.forced && !digest) return {};
    const Fd log = open_run_file(run.folder, "audit.jsonl");
    if (!log && digest) fail("--digest needs the run's log, and {} holds no plain file audit.jsonl", run.folder);
    Vouched vouched{digest || run.id.empty() ? "" : callers_runs().patch_digest(run.id)};
    if (!log) return vouched;
    return supervisor::in_worker({.descriptors = {log.get()}}, [&] {
        const auto [report, fault] = audit::check_log(log.get(), digest);
        vouched.has_check = report.has_check;
        vouched.passed_check = report.end && report.end->check && report.end->check->passed();
        const char* cure = digest ? "" : "; to apply it all the same, add --force";
        if (!report.end && !vouched.patch.empty()) return vouched;
        if (!fault.empty()) fail("the run's log does not vouch for the patch: {}{}", fault, cure);
        if (!report.covers_files && digest)
            fail("an older cordon wrote this log, so its digest does not cover the patch; leave out --digest");
        vouched.patch = audit::sealed_digest(report, "changes.patch");
        vouched.bundle = audit::sealed_digest(report, "commits.bundle");
        if (report.covers_files && vouched.patch.empty()) fail("the run's log says that it made no patch{}", cure);
        return vouched;
    });
}

Fd open_bundle(const RunEntry& run, const Vouched& vouched) {
    Fd bundle = open_run_file(run.folder, "commits.bundle");
    if (vouched.bundle && *vouched.bundle != (bundle ? sha256_of_file(bundle.get()) : ""))
        fail(
            "commits.bundle is missing, or is not the one that the run made; to go on all the same, use --force, "
            "without --digest");
    return bundle;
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
        fail("the patch in {} is not applied to {}; to take back the latest that is: cordon undo {}", run.folder,
             workspace, id);
    }
    fail("the patch in {} is not applied to {}, so there is nothing to undo", run.folder, workspace);
}

}  // namespace

// The run folder may be an untrusted CI artifact, so the rules come from this command line, never from its audit.
int apply(const std::optional<std::string>& named, const PolicyArguments& arguments, const ApplyArguments& options) {
    RunEntry run = find_run(named, Having::patch, arguments.workspace,
                            arguments.workspace ? Elsewhere::taken : Elsewhere::refused);
    const Fd patch = open_patch(run.folder);
    const Vouched vouched = ask_log(run, options);
    if (size_of(patch.get()) == 0 && !options.branch) {
        if (!vouched.patch.empty() && vouched.patch != sha256("")) throw Error(workspace::altered_patch_message);
        say(fmt::format("the patch is empty, so there is nothing to apply{}{}",
                        has_run_file(run.folder, "withheld.patch")
                            ? "; what was withheld is in " + run.folder + "/withheld.patch"
                            : "",
                        has_run_file(run.folder, "commits.bundle") ? "; --branch NAME takes the agent's commits" : ""));
        return 0;
    }
    const auto environment = Environment::of_process();
    const policy::Policy policy = load_policy(arguments);
    if (!arguments.workspace) refuse_other_project(run, policy.workspace);

    const supervisor::RunIndex index = callers_runs();
    const supervisor::RunReference words{
        run.id.empty() || !index.owns_folder(run) ? shell_word(run.folder) : run.id,
        options_for_apply(arguments) + (options.branch ? " --branch " + shell_word(*options.branch) : "")};
    if (vouched.has_check && !vouched.passed_check && !options.forced)
        fail("the patch has not passed the run's check. {}", supervisor::advice_on_held(words));
    if (run.workspace.empty()) {
        const RunOverview made = supervisor::in_worker({}, [&] { return read_overview(run.folder); });
        const bool was_applied_here = made.applied && made.workspace == policy.workspace;
        run = index.add({run.id, run.folder, policy.workspace});
        if (was_applied_here) index.note_applied_to(run.id, policy.workspace);
    }
    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const Fd bases = supervisor::open_bases(index.state(), run.id);
    const supervisor::PatchToApply request{run,
                                           target_of(policy, environment),
                                           patch.get(),
                                           sandbox::path_to_trusted_git(environment, policy.workspace),
                                           options.forced,
                                           vouched.patch,
                                           -1,
                                           bases.get()};
    try {
        if (options.branch) {
            const workspace::MadeBranch made =
                supervisor::branch_as_owner(request, open_bundle(run, vouched).get(), *options.branch, work);
            say(fmt::format("made the branch {}, with {}; your files are as they were", *options.branch,
                            counted(made.commits, "new commit")));
            if (!made.left_out.empty())
                say(fmt::format("it lacks the agent's commits on {}; they are in {}/commits.bundle",
                                printable(first_few(made.left_out)), run.folder));
            if (const std::string kept = index.private_patches(run.id); has_run_file(kept, "commits.bundle"))
                say("it has the agent's commits as one, since they may hold a secret; they are in " + kept +
                    "/commits.bundle");
            if (vouched.has_check)
                say("the run's check saw your files with the patch, and not this branch, which lacks any work that you "
                    "had not committed");
            return 0;
        }
        const workspace::Applied applied = supervisor::apply_as_owner(request, index, work);
        say(fmt::format("applied {} to {}{}; {}", counted(applied.changes, "change"), policy.workspace,
                        supervisor::words_on_merge(applied),
                        applied.why_no_undo.empty() ? "to take that back: cordon undo " + run.id
                                                    : "cordon cannot undo that: " + applied.why_no_undo));
        if (vouched.has_check && !applied.merged.empty()) say("not verified: the run's check did not see this merge");
    } catch (const workspace::Held& held) {
        fail("{}. {}", held.what(), supervisor::advice_on_held(words));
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
    std::size_t count = 0;
    try {
        count = supervisor::undo_as_owner(run, target_of(policy, environment), record.get(), index, work);
    } catch (const workspace::Conflict& conflict) {
        fail("{}. To see the patch: cordon diff {}", conflict.what(), run.id);
    }
    say(count == 0 ? policy.workspace + " is already as it was before that patch"
                   : fmt::format("undid {} in {}; the patch is still in {}", counted(count, "change"), policy.workspace,
                                 run.folder));
    return 0;
}

}  // namespace cordon::cli
