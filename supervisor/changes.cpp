#include "supervisor/changes.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "supervisor/kernel/proc_files.hpp"
#include "supervisor/worker.hpp"
#include "workspace/apply.hpp"
#include "workspace/collect.hpp"

namespace cordon::supervisor {
namespace {

constexpr const char* conflict_answer = "conflict";

// The number of changes, or a conflict's message: of a worker's exception only the text gets out.
Strings try_applying(const workspace::ApplyRequest& request) {
    try {
        return {std::to_string(workspace::apply_patch(request))};
    } catch (const workspace::Conflict& conflict) {
        return {conflict_answer, conflict.what()};
    }
}

}  // namespace

std::vector<audit::Change> save_patches(const SandboxPlan& plan, const policy::Policy& policy,
                                        const SandboxHandles& handles, const StartingTree& start,
                                        const WorkFolder& work, const PatchFiles& files) {
    const bool privileged = plan.caller.privileged;
    workspace::CollectRequest request{.workspace = plan.workspace,
                                      .after = handles.workspace.get(),
                                      .masks = plan.mounts.at(plan.workspace).masks,
                                      .hide = policy.files.hide,
                                      .protect = policy.files.protect,
                                      .scratch = work.make_folder("collect", privileged ? worker_ids : own_ids()),
                                      .search_path = plan.environment.at("PATH"),
                                      .changes_patch = files.changes.get(),
                                      .withheld_patch = files.withheld.get()};
    request.started = start.time;
    request.listing = start.listing;
    // Root's overlay attributes are readable only with privilege; a rootless run's closed folders, only by the worker.
    const int upper_layer = handles.upper_layer.get();
    if (privileged) request.touched = workspace::list_touched(upper_layer);
    const WorkerRights rights{
        .reads_closed_files = true,
        .writable = {request.scratch},
        .descriptors = {request.after, upper_layer, request.changes_patch, request.withheld_patch}};
    Strings fields = Worker(plan.caller, rights, [&] {
                         if (!privileged) request.touched = workspace::list_touched(upper_layer);
                         Strings found;
                         for (const audit::Change& change : workspace::collect_changes(request)) {
                             found.insert(found.end(), {change.path, change.kind, change.fate, change.reason});
                         }
                         return found;
                     }).result();

    std::vector<audit::Change> changes;
    for (std::size_t at = 0; at + 3 < fields.size(); at += 4)
        changes.push_back({fields[at], fields[at + 1], fields[at + 2], fields[at + 3]});
    return changes;
}

std::vector<std::string> save_output(const Caller& caller, int from, int to) {
    if (::faccessat(from, ".", R_OK | X_OK, 0) == 0 && names_in(from).empty()) return {};
    const WorkerRights rights{
        .ids = caller.ids, .reads_closed_files = true, .writable = {path_of_descriptor(to)}, .descriptors = {from, to}};
    return Worker(caller, rights, [&] { return workspace::collect_output(from, to); }).result();
}

std::size_t apply_as_owner(const PatchToApply& patch, const policy::Policy& policy, const Caller& caller,
                           const WorkFolder& work) {
    const Ids owner = caller.privileged ? owner_of(policy.workspace) : own_ids();
    workspace::ApplyRequest request{.workspace = policy.workspace,
                                    .patch = patch.patch,
                                    .hide = policy.files.hide,
                                    .protect = policy.files.protect,
                                    .journal = work.make_journal(policy.workspace, owner),
                                    .search_path = patch.search_path};
    request.listing = patch.listing;
    // If cordon is killed now, the moment that this takes to finish is better than a half-changed checkout.
    const WorkerRights rights{.ids = owner,
                              .writable = {request.workspace, request.journal},
                              .descriptors = {request.patch, work.lock()},
                              .outlives_supervisor = true};
    try {
        const Strings answer = Worker(caller, rights, [&] { return try_applying(request); }).result();
        if (answer.at(0) == conflict_answer) throw workspace::Conflict(answer.at(1));
        work.forget_journal();
        return number_after(answer.at(0), "");
    } catch (const Error&) {
        work.recover_from_journal(caller);
        throw;
    }
}

}  // namespace cordon::supervisor
