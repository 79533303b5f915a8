#include "workspace/tree/starting_tree.hpp"

#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <cstring>
#include <map>

#include "base/paths.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

StartingTree::StartingTree(const std::string& path, const ListingData& listing, const GitEnvironment& git)
    : path_(path),
      fd_(open_file(path, O_RDONLY | O_DIRECTORY)),
      listing_(listing),
      git_(git),
      rules_(path, fd(), {git}) {}

std::optional<struct stat> StartingTree::status(const std::string& path) const {
    return status_of(fd(), path);
}

bool StartingTree::is_folder(const std::string& path) const {
    return workspace::is_folder(status(path));
}

std::optional<std::string> StartingTree::link_at(const std::string& path) const {
    if (mode_of(status(path)) != FileMode::symlink) return std::nullopt;
    return read_link(fd(), path);
}

mode_t StartingTree::umask_for(std::string_view path, mode_t umask) const {
    Fd folder;
    while (!folder && !path.empty()) folder = open_folder(fd(), std::string(path = parent_of(path)));
    const std::string list = read_attribute(folder.get(), default_list_name, std::string(path));
    if (list.empty()) return umask;
    std::map<unsigned, mode_t> rights;
    for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof(posix_acl_xattr_entry) <= list.size();
         at += sizeof(posix_acl_xattr_entry)) {
        posix_acl_xattr_entry entry{};
        std::memcpy(&entry, &list[at], sizeof entry);
        rights[entry.e_tag] = entry.e_perm;
    }
    const mode_t groups = rights.contains(ACL_MASK) ? rights[ACL_MASK] : rights[ACL_GROUP_OBJ];
    return ACCESSPERMS & ~(rights[ACL_USER_OBJ] << 6 | groups << 3 | rights[ACL_OTHER]);
}

bool StartingTree::tracks(std::string_view path) {
    return rules_.scope(parent_of(path)).tracks(name_of(path));
}

bool StartingTree::tracks_below(std::string_view folder) {
    return rules_.scope(parent_of(folder)).tracks_below(name_of(folder));
}

bool StartingTree::ignores(std::string_view path) {
    return rules_.scope(parent_of(path)).matches_rules(name_of(path), false);
}

IgnoreRules StartingTree::rules_with(std::function<std::optional<std::string>(const std::string&)> read) const {
    // The workspace may be only a part of a checkout, whose outer rules no run can change.
    const auto read_gitignore = [top = path_, read = std::move(read)](const std::string& folder) {
        const auto inside = path_below(top, folder);
        return inside ? read(child_of(*inside, ".gitignore")) : gitignore_on_disk(folder);
    };
    return {path_, fd(), {git_, read_gitignore}};
}

bool StartingTree::touched_since(const std::string& path, timespec started) {
    const auto now = status(path);
    const auto was_there = listing_.had(path);
    if (was_there && *was_there != now.has_value()) return true;
    if (!now) return false;
    // A folder's ctime also changes with its entries, so a listed folder is judged by its inode instead.
    const ListedFolder* listed = S_ISDIR(now->st_mode) ? listing_.folder(path) : nullptr;
    if ((listed == nullptr || listed->inode != now->st_ino) && !is_earlier(now->st_ctim, started)) return true;

    // Moving a folder into place leaves the times of the files in it as they were.
    for (std::string folder(parent_of(path)); !folder.empty(); folder = std::string(parent_of(folder))) {
        const auto found = status(folder);
        listed = listing_.folder(folder);
        if (found && listed != nullptr && listed->inode != found->st_ino) return true;
    }
    return false;
}

FileMode mode_of(const std::optional<struct stat>& status) {
    if (status && S_ISLNK(status->st_mode)) return FileMode::symlink;
    if (!status || !S_ISREG(status->st_mode)) return FileMode::absent;
    return (status->st_mode & S_IXUSR) != 0 ? FileMode::executable : FileMode::plain;
}

}  // namespace cordon::workspace
