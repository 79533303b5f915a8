#include "workspace/apply/undo.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/apply/locked_tree.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// A record is the old contents, one after the other, then an encoded UndoIndex, and then a last line that has this
// mark and the index's offset. Records are stored, so a change to the structs below needs a new mark.
constexpr std::string_view undo_mark = "\ncordon undo 3 ";
// Each format's index has one member more than the one before.
constexpr std::string_view first_undo_mark = "\ncordon undo 1 ";
constexpr std::string_view second_undo_mark = "\ncordon undo 2 ";
constexpr std::size_t offset_digits = 16;

struct UndoFile {
    std::string path;
    FileMode old_mode = FileMode::absent;
    mode_t old_permissions = 0;
    Ownership old_ownership;
    std::size_t offset = 0;
    std::size_t size = 0;
    FileMode applied_mode = FileMode::absent;
    std::string applied_id;
    std::optional<mode_t> applied_permissions;
};

struct UndoFolder {
    std::string path;
    std::optional<mode_t> old_permissions;  // nothing if the apply made it
    std::optional<mode_t> applied_permissions;
};

struct UndoPaths {
    std::vector<std::string> hide;  // the lists that the patch was applied under
    std::vector<std::string> protect;
    std::vector<UndoFile> files;
    std::vector<UndoFolder> folders;  // parents first
};

struct UndoIndex {
    UndoPaths paths;
    std::map<std::string, FolderRights> folder_rights;
    std::map<std::string, Attributes> old_attributes;  // of the files that had any
};

struct SecondUndoIndex {
    UndoPaths paths;
    std::map<std::string, FolderRights> folder_rights;
};

// Every folder that the changes make, may remove or give other permissions.
std::vector<UndoFolder> folders_before(const StartingTree& tree, const TreeChanges& changes, const UndoIndex& earlier) {
    std::map<std::string, UndoFolder> folders;
    for (const UndoFolder& folder : earlier.paths.folders) folders[folder.path] = folder;
    const auto add = [&](const std::string& path) -> UndoFolder& {
        const auto [at, is_new] = folders.try_emplace(path, UndoFolder{path});
        if (const auto status = is_new ? tree.status(path) : std::nullopt; is_folder(status)) {
            at->second.old_permissions = status->st_mode & ACCESSPERMS;
        }
        return at->second;
    };
    std::set<std::string> seen;
    const auto add_if_made = [&](std::string path) {
        for (; !path.empty() && seen.insert(path).second && !tree.is_folder(path); path = std::string(parent_of(path)))
            add(path);
    };
    const std::function<void(const std::string&)> add_all_below = [&](const std::string& path) {
        const Fd folder = open_folder(tree.fd(), path);
        if (!folder) return;
        add(path);
        for (const FolderEntry& entry : list_folder(folder.get())) {
            if (entry.type == DT_DIR) add_all_below(child_of(path, entry.name));
        }
    };
    for (const std::string& path : changes.spare_folders) add(path);
    for (const WantedFolder& folder : changes.folders) {
        add_if_made(folder.path);
        if (folder.permissions) add(folder.path).applied_permissions = folder.permissions;
    }
    for (const Replacement& file : changes.files) {
        if (file.new_mode == FileMode::absent) continue;
        add_if_made(std::string(parent_of(file.path)));
        if (!file.old_status) add_all_below(file.path);
    }
    std::vector<UndoFolder> in_order;
    for (auto& [path, folder] : folders) in_order.push_back(std::move(folder));
    return in_order;
}

UndoIndex read_undo_index(int record) {
    const std::size_t size = size_of(record);
    const std::size_t last_line_size = std::min(size, undo_mark.size() + offset_digits);
    const std::string last_line = read_part(record, size - last_line_size, last_line_size, "the undo record");
    const bool is_first_format = last_line.starts_with(first_undo_mark);
    const bool is_second_format = last_line.starts_with(second_undo_mark);
    if (!last_line.starts_with(undo_mark) && !is_first_format && !is_second_format)
        fail("the record of this apply is incomplete, or from a later cordon");
    const std::size_t offset =
        std::min<std::size_t>(size - last_line_size, std::stoull(last_line.substr(undo_mark.size())));
    const std::string bytes = read_part(record, offset, size - last_line_size - offset, "the undo record");
    if (is_first_format) return {wire::decode<UndoPaths>(bytes)};
    if (!is_second_format) return wire::decode<UndoIndex>(bytes);
    auto [paths, folder_rights] = wire::decode<SecondUndoIndex>(bytes);
    return {std::move(paths), std::move(folder_rights)};
}

// A patch can be applied again, to put back a part of it. An undo must then still reach what the first apply replaced.
UndoIndex read_earlier_index(int record) try {
    return record < 0 ? UndoIndex() : read_undo_index(record);
} catch (const Error&) {
    // A record is complete before anything changes, so that apply changed nothing.
    return {};
}

std::string old_content(int record, const UndoFile& file) {
    return read_part(record, file.offset, std::min(file.size, limits::file_bytes), "the undo record");
}

UndoFile as_it_is(const StartingTree& tree, const Replacement& replacement) {
    UndoFile file{replacement.path, mode_of(replacement.old_status)};
    if (!replacement.old_status) return file;
    file.old_permissions = replacement.old_status->st_mode & ALLPERMS;
    // A replacement for a plain file already has that file's ownership, so it need not be read again.
    if (file.old_mode != FileMode::symlink)
        file.old_ownership =
            replacement.ownership ? *replacement.ownership : Ownership::of(tree.fd(), replacement.path);
    return file;
}

class Undoing {
public:
    Undoing(int record, const UndoIndex& index, LockedTree& locked)
        : record_(record), index_(index), tree_(locked.tree()), judge_(locked.judge()) {}

    TreeChanges prepare() {
        for (const UndoFile& file : index_.paths.files) add_file(file);
        if (!edited_.empty()) {
            throw Conflict(
                fmt::format("{} changed after the patch was applied, and undoing it would lose that; nothing was "
                            "changed. Take your own edit out first, or take the patch back by hand",
                            first_few(edited_)));
        }
        for (const UndoFolder& folder : index_.paths.folders) add_folder(folder);
        std::ranges::reverse(changes_.spare_folders);
        return std::move(changes_);
    }

private:
    // Ignore rules and symlink checks are skipped here, because an undo only puts back the user's own files.
    void add_file(const UndoFile& file) {
        if (!is_clean_path(file.path)) fail("the record of this apply is damaged");
        refuse_unless_accepted(file.path,
                               judge_.rule_without_ignore_rules({file.path, file.applied_mode, file.old_mode}));
        const auto status = tree_.status(file.path);
        const FileMode mode = mode_of(status);
        const bool fits = mode != FileMode::absent && static_cast<std::size_t>(status->st_size) <= limits::file_bytes;
        const std::string id = fits ? blob_id(read_content(tree_.fd(), file.path, *status)) : "";
        const std::string old_id = file.old_mode == FileMode::absent ? "" : blob_id(old_content(record_, file));
        const auto has = [&](std::optional<mode_t> permissions) {
            return !permissions || !S_ISREG(status ? status->st_mode : 0) ||
                   (status->st_mode & ALLPERMS) == *permissions;
        };
        if (mode == file.old_mode && id == old_id && has(file.old_permissions)) return;
        // A change of permissions does not matter on a file that the undo deletes.
        const bool is_as_applied = (mode == FileMode::symlink) == (file.applied_mode == FileMode::symlink) &&
                                   id == file.applied_id &&
                                   (mode == FileMode::absent) == (file.applied_mode == FileMode::absent) &&
                                   (file.old_mode == FileMode::absent || has(file.applied_permissions));
        if (!is_as_applied) return edited_.push_back(printable(file.path));

        Replacement& replacement =
            changes_.files.emplace_back(Replacement{file.path, std::nullopt, file.old_mode, old_id, id});
        if (mode != FileMode::absent) replacement.old_status = status;
        replacement.new_content = [this, &file] { return old_content(record_, file); };
        replacement.ownership = file.old_ownership;
        replacement.permissions = file.old_permissions;
        if (const auto kept = index_.old_attributes.find(file.path); kept != index_.old_attributes.end())
            replacement.attributes = kept->second;
    }

    void add_folder(const UndoFolder& folder) {
        if (!is_clean_path(folder.path) || std::ranges::any_of(split(folder.path, '/'), is_dot_git)) {
            fail("the record of this apply is damaged");
        }
        const auto status = tree_.status(folder.path);
        if (!folder.old_permissions) {
            if (is_folder(status)) changes_.spare_folders.push_back(folder.path);
        } else if (!is_folder(status) || (status->st_mode & ACCESSPERMS) == folder.applied_permissions) {
            WantedFolder& wanted = changes_.folders.emplace_back(WantedFolder{folder.path, folder.old_permissions});
            const auto rights = index_.folder_rights.find(folder.path);
            if (rights != index_.folder_rights.end()) wanted.rights = rights->second;
        }
    }

    int record_;
    const UndoIndex& index_;
    StartingTree& tree_;
    Judge& judge_;
    TreeChanges changes_;
    std::vector<std::string> edited_;
};

}  // namespace

void write_undo_record(const ApplyRequest& request, const StartingTree& tree, const TreeChanges& changes) {
    constexpr const char* name = "the undo record";
    const UndoIndex earlier = read_earlier_index(request.earlier_undo_record);
    UndoIndex index{{request.target.hide, request.target.protect, {}, folders_before(tree, changes, earlier)},
                    earlier.folder_rights,
                    earlier.old_attributes};
    for (const UndoFolder& folder : index.paths.folders) {
        if (tree.is_folder(folder.path))
            index.folder_rights.emplace(folder.path, FolderRights::of(tree.fd(), folder.path));
    }
    std::size_t offset = 0;
    const auto keep = [&](UndoFile file, const std::string& content) {
        write_all(request.undo_record, content, name);
        file.offset = std::exchange(offset, offset + content.size());
        file.size = content.size();
        index.paths.files.push_back(std::move(file));
    };
    std::map<std::string, UndoFile> carried_over;
    for (const UndoFile& file : earlier.paths.files) carried_over[file.path] = file;
    for (const Replacement& replacement : changes.files) {
        const auto before = carried_over.find(replacement.path);
        const bool goes_on = before != carried_over.end() && before->second.applied_id == replacement.old_id;
        UndoFile file = goes_on ? before->second : as_it_is(tree, replacement);
        // What the user has closed to others since the first apply stays closed.
        if (goes_on && replacement.old_status && file.applied_permissions)
            file.old_permissions &=
                ~(*file.applied_permissions & ~replacement.old_status->st_mode & (S_IRWXG | S_IRWXO));
        file.applied_mode = replacement.new_mode;
        file.applied_id = replacement.new_id;
        file.applied_permissions = replacement.permissions;
        if (goes_on) {
            before->second = std::move(file);
        } else {
            carried_over.erase(replacement.path);
            index.old_attributes.erase(replacement.path);
            Attributes attributes = replacement.old_status ? attributes_of(tree.fd(), replacement.path) : Attributes();
            if (!attributes.empty()) index.old_attributes[replacement.path] = std::move(attributes);
            keep(std::move(file), replacement.old_status ? replacement.old_content() : "");
        }
    }
    for (const auto& [path, file] : carried_over) keep(file, old_content(request.earlier_undo_record, file));
    write_all(request.undo_record, fmt::format("{}{}{:0{}}", wire::encode(index), undo_mark, offset, offset_digits),
              name);
}

std::size_t undo_apply(const Target& target, int undo_record) {
    const UndoIndex index = read_undo_index(undo_record);
    Target with_lists = target;
    with_lists.hide.insert(with_lists.hide.begin(), index.paths.hide.begin(), index.paths.hide.end());
    with_lists.protect.insert(with_lists.protect.begin(), index.paths.protect.begin(), index.paths.protect.end());
    std::size_t count = 0;
    with_journal(target.journal, [&](Journal& journal) {
        LockedTree locked(with_lists, nullptr);
        Undoing undoing(undo_record, index, locked);
        const TreeChanges changes = undoing.prepare();
        count = changes.files.empty() ? changes.folders.size() + changes.spare_folders.size() : changes.files.size();
        replace_all(locked.tree(), changes, journal);
    });
    return count;
}

}  // namespace cordon::workspace
