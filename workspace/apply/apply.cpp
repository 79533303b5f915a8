#include "workspace/apply/apply.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "workspace/apply/locked_tree.hpp"
#include "workspace/apply/renames.hpp"
#include "workspace/apply/transaction.hpp"
#include "workspace/apply/undo.hpp"
#include "workspace/patch/hunks.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/rules/permissions.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// All that a patch does to one file. A deletion followed by an addition is one change.
struct PatchedFile : Proposal {
    std::vector<const PatchEntry*> entries;  // none if only its permissions change
    std::optional<struct stat> old_status;
    std::optional<std::string> small_old_content;
    std::optional<mode_t> noted_permissions;
    std::vector<Blank> blanks;
    const PatchedFile* takes_after = nullptr;  // the old file whose owner and permissions this one inherits
};

class Application {
public:
    Application(const ApplyRequest& request, const Patch& patch, LockedTree& locked)
        : request_(request), patch_(patch), tree_(locked.tree()), judge_(locked.judge()) {
        for (const PatchEntry& entry : patch.entries) {
            PatchedFile& file = files_[entry.path];
            if (file.entries.empty()) static_cast<Proposal&>(file) = {entry.path, entry.old_mode};
            file.new_mode = entry.new_mode;
            file.entries.push_back(&entry);
        }
        for (const auto& [path, permissions] : patch.permissions) {
            if (patch.folders.contains(path)) continue;
            PatchedFile& file = files_[path];
            if (file.entries.empty()) static_cast<Proposal&>(file) = {path, FileMode::plain, FileMode::plain};
            file.noted_permissions = permissions;
        }
        for (const auto& [path, blanks] : patch.blanks) {
            if (const auto file = files_.find(path); file != files_.end()) file->second.blanks = blanks;
        }
        for (const std::string& path : patch.folders) folders_.push_back({path});
    }

    // Makes every check and returns the changes to make. The result refers to this object, which must outlive it.
    TreeChanges prepare(const std::string& scratch) {
        for (const auto& [path, file] : files_) refuse_unless_accepted(path, judge_.rule_on_file(file));
        for (const std::string& path : patch_.removed_folders) check_folder(path, true);
        for (const std::string& path : patch_.folders) check_folder(path, patch_.permissions.contains(path));
        for (auto& [path, file] : files_) check_contents(file);
        check_whole();
        find_renames(scratch);

        TreeChanges changes{.spare_folders = spare_folders()};
        mode_t files_open_to = ~umask_;
        for (const auto& [path, file] : files_) {
            if (file.deletes() && file.old_mode != FileMode::symlink) files_open_to |= file.old_status->st_mode;
        }
        for (const auto& [path, file] : files_) changes.files.push_back(replacement_for(file, files_open_to));
        changes.folders = wanted_folders(changes.spare_folders);
        return changes;
    }

private:
    // A note that only keeps an existing folder changes nothing, so it is allowed for any path.
    void check_folder(const std::string& path, bool changes_it) {
        const bool exists = tree_.is_folder(path);
        if (exists && !changes_it) return;
        refuse_unless_accepted(
            path, exists && tree_.leaves_out(path, true) ? Ruling::ignored() : judge_.rule_on_folder(path));
    }

    // Checks that the file is as the patch expects, and that the hunks give what the patch promises.
    void check_contents(PatchedFile& file) {
        const auto status = tree_.status(file.path);
        const FileMode on_disk = mode_of(status);
        const bool is_expected_kind =
            file.adds()
                ? !status || is_folder(status)
                : on_disk != FileMode::absent && (on_disk == FileMode::symlink) == (file.old_mode == FileMode::symlink);
        if (!is_expected_kind) refuse_mismatch(file);
        if (!file.adds()) file.old_status = status;
        std::string content = old_content(file);
        if (!file.adds()) file.old_id = blob_id(content);
        if (content.size() <= limits::remembered_file_bytes) file.small_old_content = content;
        count_bytes(content.size());
        // The patch's ids are those of the blanked text, so a file with blanks must be hashed again.
        const auto current_id = [&](const std::string& known) {
            return file.blanks.empty() ? known : blob_id(content);
        };
        const auto secrets = blank_out(content, file.blanks);
        if (!secrets || (!file.entries.empty() && !current_id(file.old_id).starts_with(file.entries.front()->old_id)))
            refuse_mismatch(file);

        content = with_hunks(file, std::move(content));
        count_bytes(content.size());
        if (file.deletes()) return;
        file.new_id = blob_id(content);
        if (!file.entries.empty() && !file.new_id.starts_with(file.entries.back()->new_id) && !request_.forced) {
            fail(
                "the patch is damaged or was edited: its hunks for {} do not give what it promises. If you edited it, "
                "add --force",
                printable(file.path));
        }
        put_secrets_back(file, content, *secrets);
        file.new_id = current_id(file.new_id);
        if (file.needs_text()) file.new_text = std::move(content);
    }

    [[nodiscard]] std::string old_content(const PatchedFile& file) const {
        if (file.small_old_content) return *file.small_old_content;
        return file.old_status ? read_content(tree_.fd(), file.path, *file.old_status) : "";
    }

    static void put_secrets_back(const PatchedFile& file, std::string& content,
                                 const std::vector<std::string>& secrets) {
        if (!fill_in(content, file.blanks, secrets))
            fail("the patch is damaged: a blank in {} is not where it says", printable(file.path));
    }

    // Returns the file's new content. The file must have passed check_contents.
    static std::string patched(const PatchedFile& file, std::string content) {
        const auto secrets = blank_out(content, file.blanks).value();
        content = with_hunks(file, std::move(content));
        put_secrets_back(file, content, secrets);
        return content;
    }

    static std::string with_hunks(const PatchedFile& file, std::string content) {
        for (const PatchEntry* entry : file.entries) {
            std::optional<std::string> result;
            try {
                result = apply_body(content, entry->body);
            } catch (const Error& error) {
                fail("the patch is damaged at {}: {}", printable(file.path), error.what());
            }
            if (!result)
                throw Conflict(fmt::format("the patch does not fit {}; nothing was changed", printable(file.path)));
            content = std::move(*result);
            if ((entry->new_mode == FileMode::absent && !content.empty()) || content.size() > limits::file_bytes ||
                (entry->new_mode == FileMode::symlink && content != entry->link_target)) {
                fail("the patch is damaged: its hunks for {} do not give what it promises", printable(file.path));
            }
        }
        return content;
    }

    void check_whole() {
        Proposals proposals{.forced = request_.forced};
        for (auto& [path, file] : files_) proposals.files.push_back(&file);
        for (FolderProposal& folder : folders_) proposals.folders.push_back(&folder);
        judge_.rule_on_whole(proposals);
        const auto require_accepted = [&](const std::string& path, const Ruling& ruling) {
            // At this point a change is withheld only if something stands in its way.
            if (ruling.fate == Fate::withheld) {
                throw Conflict(fmt::format("the patch cannot make {}: {}", printable(path), ruling.reason));
            }
            if (ruling.ground == Ground::ignored && !tree_.leaves_out(path, true)) {
                fail("the patch adds {} and makes git ignore it, which takes --force", printable(path));
            }
            refuse_unless_accepted(path, ruling);
        };
        for (const auto& [path, file] : files_) require_accepted(file.path, file.ruling);
        for (const FolderProposal& folder : folders_) require_accepted(folder.path, folder.ruling);
    }

    // An edited or renamed file keeps its owner, its access list and, unless the patch says otherwise, its permissions.
    void find_renames(const std::string& scratch) {
        std::map<std::string_view, const PatchedFile*> deleted;
        std::vector<const PatchedFile*> deleted_and_private;
        for (const auto& [path, file] : files_) {
            if (!file.deletes() || file.old_mode == FileMode::symlink || file.old_status->st_size == 0) continue;
            deleted[file.old_id] = &file;
            if ((0666 & ~umask_ & ~file.old_status->st_mode) != 0) deleted_and_private.push_back(&file);
        }
        std::vector<const PatchedFile*> unexplained;
        for (auto& [path, file] : files_) {
            if (file.deletes() || file.new_mode == FileMode::symlink) continue;
            if (file.old_status && S_ISREG(file.old_status->st_mode)) {
                file.takes_after = &file;
            } else if (const auto origin = deleted.find(file.new_id); origin != deleted.end()) {
                file.takes_after = origin->second;
            } else if (!file.noted_permissions) {
                unexplained.push_back(&file);
            }
        }
        // Comparing contents is slow, so it is done only if a missed rename could open a private file to others.
        if (deleted_and_private.empty() || unexplained.empty()) return;
        RenameFinder renames({scratch, request_.search_path});
        for (const PatchedFile* file : deleted_and_private) renames.add_deleted(file->path, old_content(*file));
        for (const PatchedFile* file : unexplained) renames.add_new(file->path, patched(*file, old_content(*file)));
        for (const auto& [from, to] : renames.find()) files_.at(to).takes_after = &files_.at(from);
    }

    Replacement replacement_for(const PatchedFile& file, mode_t new_files_open_to) const {
        // If the patch leaves the executable bit alone, it stays as it is on disk.
        Replacement replacement{file.path, file.old_status,
                                file.old_mode == file.new_mode ? mode_of(file.old_status) : file.new_mode, file.new_id,
                                file.old_id};
        // A large file is read again when it is needed, so that only one is in memory at a time.
        replacement.old_content = [this, &file] {
            std::string old = old_content(file);
            if (!file.small_old_content && blob_id(old) != file.old_id) refuse_outside_change(file.path);
            return old;
        };
        replacement.new_content = [&file, old = replacement.old_content] { return patched(file, old()); };
        if (file.takes_after != nullptr) {
            replacement.ownership = Ownership::of(tree_.fd(), file.takes_after->path);
            replacement.permissions = kept_permissions(file.takes_after->old_status->st_mode, replacement.new_mode);
        }
        if (file.noted_permissions) {
            const mode_t open_to = file.takes_after == &file ? file.old_status->st_mode : new_files_open_to;
            replacement.permissions = permitted(*file.noted_permissions, open_to, false);
        }
        return replacement;
    }

    // As in git, a folder is removed with its last file, unless the patch says that it stays.
    [[nodiscard]] std::vector<std::string> spare_folders() const {
        std::set<std::string_view> spare;
        const auto add_upwards = [&](std::string_view folder) {
            while (!folder.empty() && !patch_.folders.contains(std::string(folder)) && spare.insert(folder).second) {
                folder = parent_of(folder);
            }
        };
        for (const std::string& folder : patch_.removed_folders) add_upwards(folder);
        for (const auto& [path, file] : files_) {
            if (file.deletes()) add_upwards(parent_of(path));
        }
        return {spare.rbegin(), spare.rend()};
    }

    [[nodiscard]] std::vector<WantedFolder> wanted_folders(const std::vector<std::string>& spare_folders) const {
        mode_t new_folders_open_to = ~umask_;
        for (const std::string& path : spare_folders) {
            if (const auto status = tree_.status(path); is_folder(status)) new_folders_open_to |= status->st_mode;
        }
        std::vector<WantedFolder> folders;
        for (const std::string& path : patch_.folders) {
            WantedFolder& folder = folders.emplace_back(WantedFolder{path});
            const auto noted = patch_.permissions.find(path);
            if (noted == patch_.permissions.end()) continue;
            const auto status = tree_.status(path);
            folder.permissions =
                permitted(noted->second, is_folder(status) ? status->st_mode : new_folders_open_to, true);
        }
        return folders;
    }

    [[noreturn]] void refuse_mismatch(const PatchedFile& mismatched) const {
        const auto is_done = [&](const PatchedFile& file) {
            const auto status = tree_.status(file.path);
            if (file.deletes() || file.entries.empty()) return file.deletes() == (mode_of(status) == FileMode::absent);
            const std::string& id = file.entries.back()->new_id;
            return mode_of(status) == file.new_mode && !id.empty() &&
                   blob_id(read_content(tree_.fd(), file.path, *status)).starts_with(id);
        };
        if (std::ranges::all_of(files_ | std::views::values, is_done)) {
            throw Conflict("the patch is already applied to " + tree_.path());
        }
        refuse_outside_change(mismatched.path);
    }

    void count_bytes(std::size_t bytes) {
        bytes_ += bytes;
        if (bytes_ > limits::changed_bytes) fail("the patch changes more than {}", human_bytes(limits::changed_bytes));
    }

    const ApplyRequest& request_;
    const Patch& patch_;
    StartingTree& tree_;
    Judge& judge_;
    mode_t umask_ = current_umask();
    std::map<std::string_view, PatchedFile> files_;
    std::deque<FolderProposal> folders_;
    std::size_t bytes_ = 0;
};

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
        Application application(request, patch, locked);
        const TreeChanges changes = application.prepare(journal.make_scratch());
        applied.changes = count_changes(locked.tree(), patch, changes);
        try {
            if (request.undo_record >= 0)
                write_undo_record(request.undo_record, request.target, locked.tree(), changes);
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
