#include "workspace/apply/application.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/apply/locked_tree.hpp"
#include "workspace/apply/renames.hpp"
#include "workspace/apply/transaction.hpp"
#include "workspace/apply/undo.hpp"
#include "workspace/git/merge.hpp"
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
    std::optional<std::string> merged;
    const PatchedFile* takes_after = nullptr;  // the old file whose owner and permissions this one inherits
};

class Application {
public:
    Application(PrepareOptions options, const Patch& patch, LockedTree& locked)
        : options_(std::move(options)), patch_(patch), tree_(locked.tree()), judge_(locked.judge()) {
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

    Prepared prepare() {
        for (const auto& [path, file] : files_) refuse_unless_accepted(path, judge_.rule_on_file(file));
        for (const std::string& path : patch_.removed_folders) check_folder(path, true);
        for (const std::string& path : patch_.folders) check_folder(path, patch_.permissions.contains(path));
        Prepared prepared;
        std::vector<std::string> conflicts;
        for (auto next = files_.begin(); next != files_.end();) {
            PatchedFile& file = (next++)->second;
            if (check_contents(file)) continue;
            if (is_done(file) || (merge(file) && file.new_id == file.old_id)) {
                if (!keep_change_of_permissions(file)) files_.erase(std::prev(next));
                ++prepared.already_done;
            } else if (file.merged) {
                prepared.merged[file.path] = file.new_id;
            } else {
                conflicts.push_back(file.path);
            }
        }
        if (!conflicts.empty()) refuse_outside_change(first_few(conflicts));
        check_whole(prepared);
        find_renames();

        TreeChanges& changes = prepared.changes;
        changes.spare_folders = spare_folders();
        mode_t files_open_to = ~umask_;
        for (const auto& [path, file] : files_) {
            if (file.deletes() && file.old_mode != FileMode::symlink) files_open_to |= file.old_status->st_mode;
        }
        for (const auto& [path, file] : files_) changes.files.push_back(replacement_for(file, files_open_to));
        changes.folders = wanted_folders(changes.spare_folders);
        return prepared;
    }

private:
    // A note that only keeps an existing folder changes nothing, so it is allowed for any path.
    void check_folder(const std::string& path, bool changes_it) {
        const bool exists = tree_.is_folder(path);
        if (exists && !changes_it) return;
        refuse_unless_accepted(
            path, exists && tree_.leaves_out(path, true) ? Ruling::ignored() : judge_.rule_on_folder(path));
    }

    // Returns whether the file is as the patch expects. Throws unless the hunks then give what the patch promises.
    bool check_contents(PatchedFile& file) {
        const auto status = tree_.status(file.path);
        const FileMode on_disk = mode_of(status);
        const bool is_expected_kind =
            file.adds()
                ? !status || is_folder(status)
                : on_disk != FileMode::absent && (on_disk == FileMode::symlink) == (file.old_mode == FileMode::symlink);
        if (!is_expected_kind) return false;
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
            return false;

        content = with_hunks(file, std::move(content));
        count_bytes(content.size());
        if (file.deletes()) return true;
        file.new_id = blob_id(content);
        if (!file.entries.empty() && !file.new_id.starts_with(file.entries.back()->new_id) && !options_.forced) {
            fail(
                "the patch is damaged or was edited: its hunks for {} do not give what it promises. If you edited it, "
                "add --force",
                printable(file.path));
        }
        put_secrets_back(file, content, *secrets);
        file.new_id = current_id(file.new_id);
        if (file.needs_text()) file.new_text = std::move(content);
        return true;
    }

    [[nodiscard]] bool is_done(const PatchedFile& file) const {
        const auto status = tree_.status(file.path);
        if (file.deletes() || file.entries.empty()) return file.deletes() && mode_of(status) == FileMode::absent;
        const std::string& id = file.entries.back()->new_id;
        return mode_of(status) == file.new_mode && !id.empty() &&
               blob_id(read_content(tree_.fd(), file.path, *status)).starts_with(id);
    }

    // For a file that has its new content already. Returns false if its permissions are right too.
    bool keep_change_of_permissions(PatchedFile& file) {
        const auto status = tree_.status(file.path);
        if (file.deletes() || !S_ISREG(status->st_mode)) return false;
        const FileMode wanted = file.old_mode == file.new_mode ? mode_of(status) : file.new_mode;
        const mode_t permissions = status->st_mode & ACCESSPERMS;
        if (wanted == mode_of(status) && file.noted_permissions.value_or(permissions) == permissions) return false;
        const auto noted = file.noted_permissions;
        file = {{file.path, mode_of(status), wanted}};
        file.noted_permissions = noted;
        return check_contents(file);
    }

    // Makes the patch's edit on the content that it started from, and merges that with the file as it is now.
    bool merge(PatchedFile& file) {
        if (!file.old_status || !S_ISREG(file.old_status->st_mode) || file.deletes() || file.entries.size() != 1 ||
            !file.blanks.empty())
            return false;
        if (!merger_) {
            merger_.emplace(tree_.listing().data().checkouts, options_.git,
                            options_.bases < 0 ? Bases() : wire::from_file<Bases>(options_.bases));
        }
        const auto base = merger_->content(file.path, file.entries.front()->old_id);
        if (!base) return false;
        const std::string agents = with_hunks(file, *base);
        if (!blob_id(agents).starts_with(file.entries.front()->new_id) && !options_.forced) return false;
        file.merged = merger_->merge(*base, old_content(file), agents);
        if (!file.merged) return false;
        count_bytes(file.merged->size());
        file.new_id = blob_id(*file.merged);
        if (file.needs_text()) file.new_text = *file.merged;
        return true;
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
        if (file.merged) return *file.merged;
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

    void check_whole(Prepared& prepared) {
        Proposals proposals{.forced = options_.forced};
        for (auto& [path, file] : files_) proposals.files.push_back(&file);
        for (FolderProposal& folder : folders_) proposals.folders.push_back(&folder);
        judge_.rule_on_whole(proposals);
        const auto leave_out = [&](const std::string& path, const Ruling& ruling) {
            const bool goes = options_.leaves_out_ignored && ruling.ground == Ground::ignored;
            if (goes) prepared.left_out.push_back(path);
            return goes;
        };
        std::erase_if(files_, [&](const auto& file) { return leave_out(file.second.path, file.second.ruling); });
        std::erase_if(folders_, [&](const FolderProposal& folder) { return leave_out(folder.path, folder.ruling); });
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
    void find_renames() {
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
        RenameFinder renames(options_.git);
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
            replacement.attributes = attributes_of(tree_.fd(), file.takes_after->path);
            replacement.permissions = kept_permissions(file.takes_after->old_status->st_mode, replacement.new_mode);
        }
        if (file.noted_permissions) {
            const mode_t open_to = file.takes_after == &file ? file.old_status->st_mode
                                                             : ~tree_.umask_for(file.path, umask_) | new_files_open_to;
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
        for (const auto& [path, ruling] : folders_) {
            WantedFolder& folder = folders.emplace_back(WantedFolder{path});
            const auto noted = patch_.permissions.find(path);
            if (noted == patch_.permissions.end()) continue;
            const auto status = tree_.status(path);
            folder.permissions = permitted(
                noted->second,
                is_folder(status) ? status->st_mode : ~tree_.umask_for(path, umask_) | new_folders_open_to, true);
        }
        return folders;
    }

    void count_bytes(std::size_t bytes) {
        bytes_ += bytes;
        if (bytes_ > limits::changed_bytes) fail("the patch changes more than {}", human_bytes(limits::changed_bytes));
    }

    PrepareOptions options_;
    const Patch& patch_;
    StartingTree& tree_;
    Judge& judge_;
    mode_t umask_ = current_umask();
    std::map<std::string_view, PatchedFile> files_;
    std::deque<FolderProposal> folders_;
    std::optional<Merger> merger_;
    std::size_t bytes_ = 0;
};

}  // namespace

Prepared prepare_changes(const Patch& patch, LockedTree& tree, const PrepareOptions& options) {
    const auto application = std::make_shared<Application>(options, patch, tree);
    Prepared prepared = application->prepare();
    prepared.sources = application;
    return prepared;
}

}  // namespace cordon::workspace
