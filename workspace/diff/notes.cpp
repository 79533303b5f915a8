#include "workspace/diff/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "workspace/rules/permissions.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class NoteWriter {
public:
    NoteWriter(const Collection& collection, Differences& differences, PatchNotes& notes)
        : collection_(collection),
          differences_(differences),
          notes_(notes),
          umask_(collection.request.settings.umask) {}

    std::vector<audit::Change> run() {
        for (const FileDifference& file : differences_.files) {
            if (!file.is_accepted()) continue;
            add_with_parents(file.deletes() ? losing_ : written_, file.path);
            if (!file.deletes() || file.old_mode == FileMode::symlink) continue;
            files_open_to_ |= file.old_permissions;
            deletes_unusual_file_ |= file.old_permissions != usual_permissions(file.old_mode, umask_);
        }
        for (const FolderDifference& folder : differences_.folders) {
            if (!folder.new_permissions && folder.ruling.fate == Fate::accepted) note_removed(folder);
        }
        for (const Mask& mask : collection_.request.start.masks) {
            const bool loses_folder = losing_.contains(parent_of(mask.path)) &&
                                      !status_of(collection_.request.after, std::string(parent_of(mask.path)));
            if (loses_folder && !mask.replacement)
                changes_.push_back({mask.path, "delete", "dropped", "hidden, so it stays although its folder went"});
        }
        for (const FolderDifference& folder : differences_.folders) {
            if (folder.new_permissions) note_folder(folder);
        }
        for (FileDifference& file : differences_.files) {
            if (file.is_accepted() && !file.deletes() && file.new_mode != FileMode::symlink) note_file(file);
        }
        return std::move(changes_);
    }

private:
    static void add_with_parents(std::set<std::string_view>& paths, std::string_view path) {
        while (!path.empty() && paths.insert(path).second) path = parent_of(path);
    }

    static std::vector<FolderEntry> entries_of(int root, const std::string& path) {
        const Fd folder = open_folder(root, path);
        return folder ? list_folder(folder.get()) : std::vector<FolderEntry>();
    }

    void note_removed(const FolderDifference& folder) {
        if (entries_of(collection_.tree.fd(), folder.path).empty() && !written_.contains(folder.path)) {
            notes_.removed_folders.insert(folder.path);
            add_with_parents(losing_, folder.path);
            changes_.push_back({folder.path + '/', "delete", "accepted"});
        }
        if (losing_.contains(folder.path)) folders_open_to_ |= *folder.old_permissions;
    }

    void note_folder(const FolderDifference& folder) {
        const std::string& path = folder.path;
        const bool is_new = !folder.old_permissions;
        mode_t wanted = *folder.new_permissions;
        const mode_t umask = is_new ? umask_of_new(path, wanted, FileMode::executable) : umask_;
        const mode_t otherwise = folder.old_permissions.value_or(0777 & ~umask);
        const bool is_new_and_empty = is_new && entries_of(collection_.request.after, path).empty();
        const char* kind = is_new ? "add" : "modify";
        if (folder.ruling.fate != Fate::accepted) {
            const bool is_news = is_new_and_empty || (!is_new && wanted != otherwise);
            if (is_news) changes_.push_back({path + '/', kind, "dropped", folder.ruling.reason});
            return;
        }
        // A new folder that holds only what is left out is left out with it.
        if (is_new && !is_new_and_empty && !written_.contains(path)) return;
        if (!is_new && wanted != otherwise && is_another_users(path)) {
            changes_.push_back({path + '/', kind, "dropped", "its permissions, as it belongs to another user"});
            wanted = otherwise;
        }
        const mode_t given =
            wanted == otherwise
                ? wanted
                : permitted(wanted, folder.old_permissions.value_or(~(umask & umask_) | folders_open_to_), true);
        if (given != wanted) name_permissions(path + '/', wanted, given);
        if (given != otherwise) notes_.permissions[path] = given;
        if (is_new_and_empty || (!is_new && given != otherwise)) changes_.push_back({path + '/', kind, "accepted"});
        if (is_new_and_empty) add_with_parents(written_, path);
        if (is_new_and_empty || given != otherwise || is_emptied(path)) notes_.folders.insert(path);
    }

    // A folder's default access list may or may not have been in force inside. Either way the usual result needs no
    // note.
    [[nodiscard]] mode_t umask_of_new(const std::string& path, mode_t permissions, FileMode mode) const {
        return permissions == usual_permissions(mode, umask_) ? umask_ : collection_.tree.umask_for(path, umask_);
    }

    // The patch is applied with the rights of the workspace's owner, who cannot chmod another user's folder.
    [[nodiscard]] bool is_another_users(const std::string& folder) const {
        const auto top = collection_.tree.status("");
        const auto status = collection_.tree.status(folder);
        return top && status && top->st_uid != 0 && top->st_uid != status->st_uid;
    }

    [[nodiscard]] bool is_emptied(const std::string& folder) const {
        if (!losing_.contains(folder) || written_.contains(folder)) return false;
        return std::ranges::none_of(entries_of(collection_.request.after, folder), [&](const FolderEntry& entry) {
            return collection_.tree.status(child_of(folder, entry.name)).has_value();
        });
    }

    void note_file(FileDifference& file) {
        const bool is_new = file.adds() || file.old_mode == FileMode::symlink;
        const mode_t wanted = file.new_permissions;
        if (!is_new && wanted == file.old_permissions) return;
        const mode_t umask = is_new ? umask_of_new(file.path, wanted, file.new_mode) : umask_;
        const mode_t otherwise =
            is_new ? usual_permissions(file.new_mode, umask) : kept_permissions(file.old_permissions, file.new_mode);
        const mode_t given =
            permitted(wanted, is_new ? ~(umask & umask_) | files_open_to_ : file.old_permissions, false);
        if (given != wanted) name_permissions(file.path, wanted, given);
        // Without a note, a new file would inherit the permissions of a deleted file that it resembles.
        if (given != otherwise || (is_new && deletes_unusual_file_)) {
            notes_.permissions[file.path] = given;
        } else if (file.old_mode == file.new_mode && file.old_id == file.new_id) {
            file.ruling = {Fate::dropped, "", Ground::no_change};
        }
    }

    void name_permissions(const std::string& path, mode_t wanted, mode_t given) {
        const char* why = (wanted & ~given) != 0 ? "would open it to other users" : "would lock out its owner";
        changes_.push_back({path, "modify", "dropped",
                            fmt::format("its permissions {:03o}, which {}; it has {:03o}", wanted, why, given)});
    }

    const Collection& collection_;
    Differences& differences_;
    PatchNotes& notes_;
    mode_t umask_;
    std::set<std::string_view> written_;  // what is written, with its parents
    std::set<std::string_view> losing_;   // what is deleted, with its parents
    mode_t files_open_to_ = 0;
    mode_t folders_open_to_ = 0;
    bool deletes_unusual_file_ = false;
    std::vector<audit::Change> changes_;
};

}  // namespace

std::vector<audit::Change> note_folders_and_permissions(const Collection& collection, Differences& differences,
                                                        PatchNotes& notes) {
    return NoteWriter(collection, differences, notes).run();
}

}  // namespace cordon::workspace
