#include "supervisor/patches/apply.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include <sys/stat.h>
#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/sha256.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/workers/worker.hpp"
#include "workspace/apply/branch.hpp"
#include "workspace/diff/collect.hpp"
#include "workspace/git/checkout.hpp"

namespace cordon::supervisor {
namespace {

// An undo record has this suffix until the apply succeeds, so that a failed apply leaves an earlier record alone.
constexpr const char* draft_ending = ".new";

// Only an exception's text gets out of a worker, so Conflict and Held, which callers tell apart, come back as values.
template <typename Value>
struct Attempt {
    enum class Result : std::uint8_t { done, conflict, held };

    Result result = Result::done;
    std::string message;
    Value value;

    Value take() {
        if (result == Result::conflict) throw workspace::Conflict(message);
        if (result == Result::held) throw workspace::Held(message);
        return std::move(value);
    }
};

template <typename Change>
auto attempt(const Change& change) -> Attempt<decltype(change())> {
    using Result = Attempt<decltype(change())>::Result;
    try {
        return {.value = change()};
    } catch (const workspace::Conflict& conflict) {
        return {Result::conflict, conflict.what()};
    } catch (const workspace::Held& held) {
        return {Result::held, held.what()};
    }
}

// Calls `change` in a worker, passing it `target` with a journal added. The worker keeps `descriptors` open.
template <typename Change>
workspace::Applied change_as_owner(workspace::Target target, const WorkFolder& work, std::vector<int> descriptors,
                                   const Change& change) {
    const sandbox::Caller& caller = sandbox::the_caller();
    const Ids owner = caller.is_root ? sandbox::owner_of(target.workspace) : sandbox::own_ids();
    target.journal = work.make_journal(target.workspace, owner);
    std::erase(descriptors, -1);
    descriptors.push_back(work.lock());
    // If cordon is killed now, the worker is left to finish, which is quick and avoids a half-changed checkout.
    const WorkerRights rights{.ids = owner,
                              .writable = {target.workspace, target.journal},
                              .descriptors = descriptors,
                              .outlives_supervisor = true};
    try {
        workspace::Applied applied = in_worker(rights, [&] { return attempt([&] { return change(target); }); }).take();
        work.forget_journal();
        return applied;
    } catch (const Error& error) {
        if (const auto outcome = work.recover_from_journal()) fail("{}; {}", error.what(), *outcome);
        throw;
    }
}

std::string undo_record_path(const RunIndex& index, const std::string& id, const std::string& workspace) {
    return fmt::format("{}/undo/{}-{}", index.state(), id, sha256(workspace).substr(0, 16));
}

// Makes the draft for the record at `path`. On failure the result is empty and errno is set.
Fd make_undo_record(const RunIndex& index, const std::string& path) {
    make_private_folder(index.state(), "undo");
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    // An interrupted apply leaves its only record as a draft, and its worker may even be about to write it.
    const std::string draft = path + draft_ending;
    struct stat left{};
    if (::lstat(draft.c_str(), &left) == 0 && (left.st_size > 0 || ::access(path.c_str(), F_OK) != 0))
        ::rename(draft.c_str(), path.c_str());
    return Fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
}

}  // namespace

workspace::Applied apply_as_owner(const PatchToApply& patch, const RunIndex& index, const WorkFolder& work) {
    const std::string path = undo_record_path(index, patch.run.id, patch.target.workspace);
    const std::string draft = path + draft_ending;
    const Fd record = make_undo_record(index, path);
    const std::string why_no_record =
        record ? "" : fmt::format("cannot write in {}/undo: {}", index.state(), std::strerror(errno));
    const Fd earlier = open_undo_record(index, patch.run.id, patch.target.workspace);
    const Fd private_patch = index.open_private_patch(patch.run.id);
    const auto apply = [&](const workspace::Target& target) {
        workspace::ApplyRequest request{target,  patch.patch,  patch.search_path,   patch.forced, record.get(),
                                        nullptr, patch.sha256, private_patch.get(), patch.bases,  earlier.get()};
        workspace::StartingPoint start;
        if (patch.starting_point >= 0) {
            start = wire::decode<workspace::StartingPoint>(
                read_whole(patch.starting_point, SIZE_MAX, "the workspace's listing"));
            request.listing = &start.listing;
        }
        return workspace::apply_patch(request);
    };
    workspace::Applied applied;
    try {
        applied = change_as_owner(
            patch.target, work,
            {patch.patch, patch.starting_point, record.get(), private_patch.get(), patch.bases, earlier.get()}, apply);
    } catch (const workspace::Conflict&) {
        ::unlink(draft.c_str());
        throw;
    } catch (const Error&) {
        // A worker that was killed late has applied the patch, and the draft is the only way back.
        if (record && size_of(record.get()) == 0) ::unlink(draft.c_str());
        throw;
    }
    if (!record) applied.why_no_undo = why_no_record;
    applied.why_no_undo.empty() ? ::rename(draft.c_str(), path.c_str()) : ::unlink(draft.c_str());
    index.note_applied_to(patch.run.id, patch.target.workspace);
    expire_private_files(index.state());
    return applied;
}

workspace::MadeBranch branch_as_owner(const PatchToApply& patch, int bundle, const std::string& name,
                                      const WorkFolder& work) {
    const std::string& top = patch.target.workspace;
    const std::string repository = in_worker({}, [&] {
        const auto checkout = workspace::Checkout::at(top);
        const bool is_own = checkout && (within(checkout->common_folder(), top) || checkout->is_acknowledged());
        if (!is_own) fail("--branch needs the workspace to be the top of a git checkout");
        return checkout->common_folder();
    });
    const Ids owner = sandbox::the_caller().is_root ? sandbox::owner_of(repository) : sandbox::own_ids();
    workspace::ApplyRequest request{patch.target, patch.patch, patch.search_path, patch.forced, -1, nullptr,
                                    patch.sha256, -1,          patch.bases};
    request.target.journal = work.make_folder("branch", owner);
    check(::fchmod(work.lock(), 0711), "cannot let the repository's owner through {}", work.path());
    const WorkerRights rights{
        .ids = owner,
        .writable = {request.target.journal, repository + "/objects", repository + "/refs", repository + "/reftable"},
        .descriptors = {patch.patch, patch.bases, bundle}};
    const auto make = [&] { return workspace::make_branch({request, name, bundle}); };
    return in_worker(rights, [&] { return attempt(make); }).take();
}

// The draft is tried too, because it is never renamed if cordon was killed while its worker finished the apply.
Fd open_undo_record(const RunIndex& index, const std::string& id, const std::string& workspace) {
    const std::string path = undo_record_path(index, id, workspace);
    for (const std::string& candidate : {path + draft_ending, path}) {
        Fd record(::open(candidate.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
        if (record && size_of(record.get()) > 0) return record;
    }
    return {};
}

std::size_t undo_as_owner(const RunEntry& run, const workspace::Target& target, int record, const RunIndex& index,
                          const WorkFolder& work) {
    const auto undo = [&](const workspace::Target& journaled) {
        return workspace::Applied{workspace::undo_apply(journaled, record)};
    };
    const std::size_t count = change_as_owner(target, work, {record}, undo).changes;
    const std::string path = undo_record_path(index, run.id, target.workspace);
    for (const std::string& used : {path + draft_ending, path}) ::unlink(used.c_str());
    if (index.applied_to(run.id) == target.workspace) index.note_applied_to(run.id, "");
    return count;
}

}  // namespace cordon::supervisor
