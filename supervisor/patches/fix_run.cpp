#include "supervisor/patches/fix_run.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/init/storage.hpp"
#include "sandbox/linux/obstacles.hpp"
#include "supervisor/patches/apply.hpp"
#include "supervisor/state/notices.hpp"
#include "workspace/layers/setup_inputs.hpp"
#include "workspace/rules/permissions.hpp"

namespace cordon::supervisor {
namespace {

// These are checked up front, so that the run does not fail after the agent has done its work.
void require_fix_mode_needs(const sandbox::SandboxPlan& plan, const std::string& search_path) {
    if (!find_program("git", search_path))
        fail("fix mode makes its patch with git, which is not on the PATH; install it");
    // Overlayfs cannot copy a file whose owner or group has no id in the user namespace.
    const Ids owner = sandbox::owner_of(plan.workspace);
    if (!plan.caller.privileged && (owner.uid != plan.caller.ids.uid || owner.gid != plan.caller.ids.gid)) {
        fail("the workspace belongs to {}:{} rather than to your {}:{}, so a rootless agent could not edit it; {}",
             owner.uid, owner.gid, plan.caller.ids.uid, plan.caller.ids.gid, sandbox::how_to_run_as(owner));
    }
}

// Adds --workspace, so that the suggested command works from any folder.
std::string with_workspace_option(const std::string& options, const std::string& workspace) {
    return contains(options, " --workspace ") ? options : options + " --workspace " + shell_word(workspace);
}

}  // namespace

FixRun::FixRun(const Setup& setup) : setup_(setup) {
    const sandbox::SandboxPlan& plan = setup.plan;
    require_fix_mode_needs(plan, setup.search_path);
    const sandbox::Mount& mount = plan.mounts.at(plan.workspace);
    settings_ = {.workspace = plan.workspace,
                 .masks = mount.masks,
                 .hide = setup.policy.files.hide,
                 .protect = setup.policy.files.protect,
                 .git = setup.git,
                 .umask = workspace::current_umask(),
                 .search_path = setup.search_path,
                 .set_up = setup.set_up,
                 .brought_back = setup.brought_back};
    ::clock_gettime(CLOCK_REALTIME, &settings_.started);
    starting_point_ = setup.work.open(starting_point_file, O_RDWR | O_CREAT | O_EXCL);
    if (!setup.work.can_hold_overlays()) {
        leave_notice(setup.index, setup.run.id,
                     {fmt::format("the run {} in {} ended before it had saved the agent's edits, which were only in "
                                  "memory; to have them on "
                                  "disk, set CORDON_WORK_DIR to a folder that is not on overlayfs",
                                  setup.run.id, plan.workspace)});
        return;
    }
    std::vector<std::string> holds = setup.holds;
    if (setup.policy.check) holds.emplace_back(workspace::unchecked_reason);
    note_unsaved_work(setup.work, {.run = setup.run,
                                   .state = setup.index.state(),
                                   .apply_options = with_workspace_option(setup.apply_options, plan.workspace),
                                   .settings = settings_,
                                   .new_folders = mount.new_folders,
                                   .agent_held_secrets = !setup.secrets.held_by_agent.empty(),
                                   .layers = mount.layers,
                                   .holds = holds,
                                   .to_keep = setup.to_keep,
                                   .outline = setup.outline});
}

void FixRun::follow_outside_edits(const std::string& storage) {
    stop_following_ = make_pipe();
    Pipe ready = make_pipe();
    const int stop = stop_following_.read.get();
    follower_.emplace(WorkerRights{.descriptors = {starting_point(), stop, ready.write.get()}}, [&] {
        const auto start = wire::from_file<workspace::StartingPoint>(starting_point());
        const std::string upper = fmt::format("{}/{}", storage, sandbox::storage::workspace_layer);
        return workspace::watch_outside_edits(
            {settings_.workspace, start.listing, upper, stop, [&] { ready.write.reset(); }});
    });
    ready.write.reset();
    follower_->process().wait_for_input(ready.read.get());
}

void FixRun::abandon() const {
    note_work_saved(setup_.work, setup_.index, setup_.run);
}

const SavedPatch& FixRun::save(const sandbox::SandboxHandles& handles, bool output_is_saved) {
    LeftWork left{setup_.work,           settings_,       setup_.secrets, handles.workspace.get(),
                  handles.storage.get(), output_is_saved, setup_.holds};
    try {
        stop_following_.write.reset();
        if (follower_) left.copied_from = follower_->result();
    } catch (const Error&) {
        // Without its findings, an edit that needs a merge is held.
    }
    try {
        saved_ = save_patches(left, setup_.index, setup_.run);
    } catch (const Error& error) {
        if (!setup_.work.can_hold_overlays()) throw;
        fail("no patch could be made: {}. The agent's edits are kept in {}, and the next cordon command saves them",
             error.what(), setup_.work.path());
    }
    note_work_saved(setup_.work, setup_.index, setup_.run);
    if (saved_.has_changes()) advice_ = advice_on_unapplied(saved_.collected, words());
    if (saved_.run.id == setup_.run.id) return saved_;

    // The run folder could not be written, so the run may fail before its summary. A notice says where the patch went.
    const RunReference from_anywhere{saved_.run.id, with_workspace_option(setup_.apply_options, settings_.workspace)};
    const std::string where = fmt::format("the patch of the run {} is in {}", setup_.run.id, saved_.run.folder);
    leave_notice(setup_.index, setup_.run.id, {where + "; " + advice_on_unapplied(saved_.collected, from_anywhere)});
    saved_.notes.push_back(where);
    return saved_;
}

workspace::Target FixRun::target() const {
    return {
        .workspace = settings_.workspace, .hide = settings_.hide, .protect = settings_.protect, .git = settings_.git};
}

workspace::LaidPatch FixRun::lay() const {
    // The check must see all that would be applied, which the run folder's patch may not hold.
    Fd patch = setup_.index.open_private_patch(saved_.run.id);
    if (!patch) patch = open_file(saved_.run.folder + "/changes.patch", O_RDONLY | O_NOFOLLOW);
    return lay_patch({target(), settings_.search_path, starting_point(), patch.get(), saved_.bases.get()}, setup_.work,
                     setup_.secrets);
}

std::vector<std::string> FixRun::changed_since(timespec then) const {
    return in_worker({.descriptors = {starting_point()}}, [&] {
        const auto start = wire::from_file<workspace::StartingPoint>(starting_point());
        std::vector<std::string> paths =
            workspace::changed_since(settings_.workspace, start.listing, settings_.started);
        const auto later = workspace::changed_since(settings_.workspace, start.listing, then);
        const auto keys = workspace::key_files_among(paths, settings_.workspace, setup_.policy.setup.key, setup_.git);
        std::erase_if(paths, [&](const std::string& path) {
            return !std::ranges::binary_search(keys, path) && !std::ranges::binary_search(later, path);
        });
        return paths;
    });
}

void FixRun::note_not_verified() {
    needs_force_ = true;
    if (!saved_.has_changes() || !saved_.collected.obstacles.empty()) return;
    const std::string held =
        saved_.collected.holds.empty() ? "" : "; it is also held: " + first_few(saved_.collected.holds);
    advice_ = fmt::format("the patch is saved and not applied{}. {}", held, advice_on_held(words()));
}

std::vector<std::string> FixRun::advice() const {
    std::vector<std::string> lines;
    if (!advice_.empty()) lines.push_back(advice_);
    if (saved_.has_bundle()) {
        lines.push_back(fmt::format("kept the agent's {}; to get a branch: cordon apply{} --branch NAME {}{}",
                                    counted(saved_.collected.commits, "commit"), needs_force_ ? " --force" : "",
                                    words().run, words().options));
    }
    return lines;
}

std::optional<Ending> FixRun::apply() {
    const Fd patch = open_file(saved_.run.folder + "/changes.patch", O_RDONLY | O_NOFOLLOW);
    advice_ = "the patch is saved and not applied; to see it: cordon diff " + words().run;
    try {
        applied_ = apply_as_owner({saved_.run, target(), patch.get(), settings_.search_path, false,
                                   saved_.files.front().sha256, starting_point(), saved_.bases.get()},
                                  setup_.index, setup_.work);
        advice_ = "applied the patch" + words_on_merge(*applied_) +
                  (applied_->why_no_undo.empty() ? "; to take it back: cordon undo " + saved_.run.id
                                                 : ", which cordon cannot undo: " + applied_->why_no_undo);
        return std::nullopt;
    } catch (const workspace::Conflict& conflict) {
        return Ending{outcome::conflict, exit_status::cordon_failed, conflict.what()};
    } catch (const workspace::Held& held) {
        advice_ = "the patch is saved and not applied";
        return Ending{outcome::held, exit_status::cordon_failed,
                      fmt::format("{}. {}", held.what(), advice_on_held(words()))};
    }
}

// A run with --out is named by its folder rather than its id, since the folder is all that a later CI job will have.
RunReference FixRun::words() const {
    return {setup_.index.owns_folder(saved_.run) ? saved_.run.id : shell_word(saved_.run.folder), setup_.apply_options};
}

}  // namespace cordon::supervisor
