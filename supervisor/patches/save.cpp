#include "supervisor/patches/save.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "sandbox/init/storage.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/workers/worker.hpp"
#include "workspace/diff/output.hpp"
#include "workspace/layers/seal.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::supervisor {
namespace {

// A file that is written under a temporary name, and renamed only once it is complete.
class WholeFile {
public:
    WholeFile(const std::string& folder, const char* name) : path_(folder + "/" + name), draft_(path_ + ".part") {
        const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
        ::unlink(draft_.c_str());
        file_ = open_file(draft_, O_RDWR | O_CREAT | O_EXCL, 0644);
    }
    WholeFile(const WholeFile&) = delete;
    WholeFile& operator=(const WholeFile&) = delete;
    ~WholeFile() { ::unlink(draft_.c_str()); }

    [[nodiscard]] int fd() const { return file_.get(); }
    void finish() {
        check(::close(file_.release()), "cannot write {}", path_);
        check(::rename(draft_.c_str(), path_.c_str()), "cannot write {}", path_);
    }

private:
    std::string path_;
    std::string draft_;
    Fd file_;
};

std::vector<workspace::Touched> touched_in(int storage) {
    return workspace::list_touched(workspace::open_folder(storage, sandbox::storage::workspace_layer).get());
}

void read_storage(workspace::CollectRequest& request, const LeftWork& left) {
    const auto read = [&](const char* name) {
        return workspace::read_plain(left.storage, name, workspace::limits::rename_log_bytes).value_or("");
    };
    request.renames = read(sandbox::storage::rename_log);
    request.layers = {left.storage, wire::decode<std::vector<workspace::Layer>>(read(sandbox::storage::layer_list))};
    if (left.output_is_saved)
        std::erase_if(request.layers.list, [](const auto& layer) { return layer.path == sandbox::output_folder; });
}

// The run folder may be uploaded, so a patch with a secret in it goes to the caller's state.
void keep_private_patch(const Fd& patch, const char* name, const RunIndex& index, SavedPatch& saved) {
    if (size_of(patch.get()) == 0) return;
    const std::string folder = make_private_folder(make_private_folder(index.state(), "private"), saved.run.id);
    try {
        WholeFile file(folder, name);
        copy_content(patch.get(), file.fd(), name);
        file.finish();
        saved.notes.push_back(
            fmt::format("{} lacks the changes that hold a secret; all of it is kept for {} days in {}", name,
                        private_files_lifetime.count(), folder));
    } catch (const Error& error) {
        saved.notes.push_back(
            fmt::format("{} lacks the changes that hold a secret, and they cannot be kept: {}", name, error.what()));
    }
}

void save_bundle(const Fd& bundle, const RunIndex& index, SavedPatch& saved) {
    if (saved.collected.commits == 0) return;
    const std::string folder = saved.has_bundle()
                                   ? saved.run.folder
                                   : make_private_folder(make_private_folder(index.state(), "private"), saved.run.id);
    WholeFile file(folder, "commits.bundle");
    copy_content(bundle.get(), file.fd(), "commits.bundle");
    file.finish();
    if (saved.has_bundle()) return saved.files.push_back({"commits.bundle", sha256_of_file(bundle.get())});
    saved.notes.push_back(
        fmt::format("commits.bundle is not in the run folder, because {}; it is kept for {} days in {}",
                    saved.collected.bundle_is_private, private_files_lifetime.count(), folder));
}

// Files too large for a patch go to the caller's state folder, because the run folder may be uploaded.
std::string keep_large_files(const LeftWork& left, const std::string& state, const SavedPatch& saved) {
    const std::vector<std::string>& paths = saved.collected.too_large;
    const sandbox::Caller& caller = sandbox::the_caller();
    const std::string folder = make_private_folder(make_private_folder(state, "kept"), saved.run.id);
    try {
        const Fd to = open_file(folder, O_RDONLY | O_DIRECTORY);
        const WorkerRights rights{
            .ids = caller.ids, .reads_closed_files = true, .writable = {folder}, .descriptors = {left.view, to.get()}};
        const auto kept = in_worker(rights, [&] { return workspace::keep_files(left.view, paths, to.get()); });
        if (kept.empty()) fail("that would take more than {}", human_bytes(workspace::limits::kept_bytes));
        expire_private_files(state);
        return fmt::format("no patch can hold {}, so it is kept for {} days in {}{}", first_few(kept),
                           private_files_lifetime.count(), folder,
                           kept.size() < paths.size()
                               ? fmt::format("; there was no room for {} more", paths.size() - kept.size())
                               : "");
    } catch (const Error& error) {
        ::rmdir(folder.c_str());
        return fmt::format("no patch can hold {}, and it cannot be kept: {}", first_few(paths), error.what());
    }
}

void collect_into(SavedPatch& saved, const LeftWork& left, const RunIndex& index) {
    const std::string& folder = saved.run.folder;
    const sandbox::Caller& caller = sandbox::the_caller();
    WholeFile changes(folder, "changes.patch");
    WholeFile withheld(folder, "withheld.patch");
    const Fd private_changes = make_memory_file();
    const Fd private_withheld = make_memory_file();
    const Fd bundle = make_memory_file();
    Fd bases = make_memory_file();
    const Fd start = left.work.open(starting_point_file, O_RDONLY);
    workspace::CollectRequest request{
        .settings = left.settings,
        .after = left.view,
        .holds = left.holds,
        .copied_from = left.copied_from,
        .scratch = left.work.make_folder("collect", caller.privileged ? sandbox::worker_ids : sandbox::own_ids()),
        .changes_patch = changes.fd(),
        .withheld_patch = withheld.fd(),
        .private_changes_patch = private_changes.get(),
        .private_withheld_patch = private_withheld.get(),
        .bundle = bundle.get(),
        .bases = bases.get()};
    // Only root can read the attributes of an overlay that root mounted, so it lists the changes here. In a rootless
    // run the worker lists them, as only it can enter folders that the agent made unreadable.
    if (caller.privileged) request.touched = touched_in(left.storage);
    const WorkerRights rights{
        .reads_closed_files = true,
        .writable = {request.scratch},
        .descriptors = {left.view, left.storage, start.get(), changes.fd(), withheld.fd(), private_changes.get(),
                        private_withheld.get(), bundle.get(), bases.get()}};
    saved.collected = in_worker(left.secrets.added_to(rights), [&] {
        const auto secrets = left.secrets.screen();
        request.secrets = secrets.get();
        if (!caller.privileged) request.touched = touched_in(left.storage);
        request.start =
            wire::decode<workspace::StartingPoint>(read_whole(start.get(), SIZE_MAX, "the workspace's listing"));
        read_storage(request, left);
        const workspace::CollectSettings& settings = left.settings;
        workspace::add_no_longer_ignored(request.touched, settings.brought_back, settings.workspace, left.view,
                                         settings.git);
        return workspace::collect_changes(request);
    });
    saved.files = {{"changes.patch", sha256_of_file(changes.fd())}, {"withheld.patch", sha256_of_file(withheld.fd())}};
    index.note_patch_digest(saved.run.id, saved.files.front().sha256);
    keep_private_patch(private_changes, "changes.patch", index, saved);
    keep_private_patch(private_withheld, "withheld.patch", index, saved);
    save_bundle(bundle, index, saved);
    if (size_of(bases.get()) > 0) saved.bases = std::move(bases);
    // Once changes.patch is there, a killed run counts as saved, so it comes last.
    if (!saved.collected.too_large.empty()) saved.notes.push_back(keep_large_files(left, index.state(), saved));
    withheld.finish();
    changes.finish();
}

}  // namespace

bool SavedPatch::has_changes() const {
    return !collected.obstacles.empty() || std::ranges::any_of(collected.changes, [](const audit::Change& change) {
        return change.fate == "accepted";
    });
}

SavedPatch save_patches(const LeftWork& left, const RunIndex& index, const RunEntry& run) {
    SavedPatch saved{run};
    try {
        collect_into(saved, left, index);
    } catch (const Error& error) {
        if (index.owns_folder(run)) throw;
        saved.run = index.make_run(std::nullopt, run.workspace);
        saved.notes.push_back(fmt::format("cannot save the patch in {}: {}", run.folder, error.what()));
        try {
            collect_into(saved, left, index);
        } catch (const Error&) {
            index.remove(saved.run);
            throw;
        }
    }
    return saved;
}

workspace::SavedOutput save_output(int from, const std::string& run_folder, const KnownSecrets& secrets) {
    const sandbox::Caller& caller = sandbox::the_caller();
    const std::string folder = run_folder + "/output";
    {
        const sandbox::CreateFilesAs owner(caller.ids);
        check(::mkdir(folder.c_str(), 0755), "cannot make {}", folder);
    }
    if (::faccessat(from, ".", R_OK | X_OK, 0) == 0 && sandbox::names_in(from).empty()) return {};
    const Fd to = open_file(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    const WorkerRights rights{.ids = caller.ids,
                              .reads_closed_files = true,
                              .writable = {sandbox::path_of_descriptor(to.get())},
                              .descriptors = {from, to.get()}};
    return in_worker(secrets.added_to(rights),
                     [&] { return workspace::collect_output(from, to.get(), *secrets.screen()); });
}

}  // namespace cordon::supervisor
