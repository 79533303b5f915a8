#include "workspace/starting_tree.hpp"

#include <fcntl.h>

#include <tuple>

#include "workspace/files.hpp"

namespace cordon::workspace {

StartingTree::StartingTree(const std::string& path, std::string_view listing)
    : path_(path), fd_(open_file(path, O_RDONLY | O_DIRECTORY)), listing_(listing) {}

std::optional<struct stat> StartingTree::status(const std::string& path) const {
    return status_of(fd(), path);
}

bool StartingTree::is_folder(const std::string& path) const {
    const auto found = status(path);
    return found && S_ISDIR(found->st_mode);
}

std::optional<std::string> StartingTree::link_at(const std::string& path) const {
    if (mode_of(status(path)) != FileMode::symlink) return std::nullopt;
    return read_link(fd(), path);
}

const GitScope& StartingTree::scope(std::string_view folder) {
    if (const auto known = scopes_.find(folder); known != scopes_.end()) return known->second;
    if (folder.empty()) return scopes_.emplace("", GitScope::at_top(path_)).first->second;
    const bool real = is_folder(std::string(folder));
    return scopes_.emplace(folder, scope(parent_of(folder)).enter(name_of(folder), {real, real})).first->second;
}

bool StartingTree::tracks(std::string_view path) {
    return scope(parent_of(path)).tracks(name_of(path));
}

bool StartingTree::tracks_below(std::string_view folder) {
    return scope(parent_of(folder)).tracks_below(name_of(folder));
}

bool StartingTree::leaves_out(std::string_view path, bool is_folder) {
    return scope(parent_of(path)).leaves_out(name_of(path), is_folder);
}

bool StartingTree::changed_since(const std::string& path, timespec started) {
    const auto is_recent = [&](const struct stat& status) {
        return std::tie(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >= std::tie(started.tv_sec, started.tv_nsec);
    };
    const auto now = status(path);
    const auto was_there = listing_.had(path);
    if (was_there && *was_there != now.has_value()) return true;
    // A folder's time also moves when a name in it changes, which says nothing about the folder itself.
    const bool same_folder = now && S_ISDIR(now->st_mode) && listing_.inode_of(path) == now->st_ino;
    if (now && !same_folder && is_recent(*now)) return true;

    // Moving a folder into place leaves the times of the files in it as they were.
    for (std::string folder(parent_of(path)); !folder.empty(); folder = std::string(parent_of(folder))) {
        const auto found = status(folder);
        if (!found || !is_recent(*found)) continue;
        const auto inode = listing_.inode_of(folder);
        if (now && inode && *inode != found->st_ino) return true;
        // An ignored folder was not listed, so there a missing tracked file may just have been deleted.
        if (!now && !was_there && tracks(path)) return true;
    }
    return false;
}

FileMode mode_of(const std::optional<struct stat>& status) {
    if (status && S_ISLNK(status->st_mode)) return FileMode::symlink;
    if (!status || !S_ISREG(status->st_mode)) return FileMode::absent;
    return (status->st_mode & S_IXUSR) != 0 ? FileMode::executable : FileMode::plain;
}

}  // namespace cordon::workspace
