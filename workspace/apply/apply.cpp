#include "workspace/apply/apply.hpp"

#include <algorithm>

#include "base/sha256.hpp"
#include "workspace/apply/application.hpp"
#include "workspace/apply/undo.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

bool changes_nothing(const StartingTree& tree, const Patch& patch, const TreeChanges& changes) {
    const auto has = [](const struct stat& status, std::optional<mode_t> permissions) {
        return !permissions || (status.st_mode & ACCESSPERMS) == *permissions;
    };
    const auto file_stays = [&](const Replacement& file) {
        return file.old_id == file.new_id && mode_of(file.old_status) == file.new_mode &&
               has(*file.old_status, file.permissions);
    };
    const auto folder_stays = [&](const WantedFolder& folder) {
        const auto status = tree.status(folder.path);
        return is_folder(status) && has(*status, folder.permissions);
    };
    return std::ranges::all_of(changes.files, file_stays) && std::ranges::all_of(changes.folders, folder_stays) &&
           std::ranges::none_of(patch.removed_folders, [&](const std::string& path) { return tree.is_folder(path); });
}

std::size_t count_changes(const StartingTree& tree, const Patch& patch, const TreeChanges& changes) {
    const auto is_news = [&](const std::string& folder) {
        return !tree.is_folder(folder) || patch.permissions.contains(folder);
    };
    return changes.files.size() + patch.removed_folders.size() + std::ranges::count_if(patch.folders, is_news);
}

}  // namespace

Applied apply_patch(const ApplyRequest& request) {
    std::string text = read_whole(request.patch, limits::patch_bytes, "the patch");
    if (!request.sha256.empty() && sha256(text) != request.sha256) throw Error(altered_patch_message);
    Patch patch = read_patch(text);
    if (!patch.kept_private.empty() && request.private_patch >= 0) {
        text = read_whole(request.private_patch, limits::patch_bytes, "the patch");
        patch = read_patch(text);
    }
    refuse_obstacles(patch, request.forced);
    Applied applied;
    with_journal(request.target.journal, [&](Journal& journal) {
        LockedTree locked(request.target, request.listing);
        const Prepared prepared = prepare_changes(
            patch, locked, {{journal.make_scratch(), request.search_path}, request.forced, request.bases});
        const TreeChanges& changes = prepared.changes;
        if (prepared.already_done > 0 && changes_nothing(locked.tree(), patch, changes))
            throw Conflict("the patch is already applied to " + locked.tree().path());
        applied.changes = count_changes(locked.tree(), patch, changes);
        applied.merged = prepared.merged;
        try {
            if (request.undo_record >= 0) write_undo_record(request, locked.tree(), changes);
        } catch (const SystemError& error) {
            applied.why_no_undo = error.what();
        }
        replace_all(locked.tree(), changes, journal);
    });
    return applied;
}

std::optional<std::string> recover_apply(const std::string& journal) {
    auto locked = Journal::lock(journal);
    return locked ? locked->settle() : std::nullopt;
}

}  // namespace cordon::workspace
