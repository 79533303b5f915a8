#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

// Reading a tree that someone hostile may have made: no symlink is followed, and no special file can block.
namespace cordon::workspace {

struct FolderEntry {
    std::string name;
    unsigned char type = 0;  // DT_REG, DT_DIR, DT_LNK and so on; never DT_UNKNOWN
};

// On failure the result is empty and errno is set.
Fd open_folder(int root, const std::string& path);
Fd open_parent(int root, std::string_view path);
// In no order, without "." and "..".
std::vector<FolderEntry> list_folder(int folder);
// Nothing if the path is missing, or lies below a symlink or a file.
std::optional<struct stat> status_of(int root, const std::string& path);
inline bool is_folder(const std::optional<struct stat>& status) {
    return status && S_ISDIR(status->st_mode);
}
inline bool is_earlier(timespec left, timespec right) {
    return left.tv_sec != right.tv_sec ? left.tv_sec < right.tv_sec : left.tv_nsec < right.tv_nsec;
}
// Returns nothing unless the path is a readable plain file. Throws if the file is larger than `limit`.
std::optional<std::string> read_plain(int root, const std::string& path, std::size_t limit);
std::string read_link(int root, const std::string& path);
// The bytes of a plain file or the target of a symlink, which is what git stores for each.
std::string read_content(int root, const std::string& path, const struct stat& status);
void create_file(int root, const std::string& path, std::string_view bytes, mode_t mode);

// These two follow symlinks. They are for files that git itself reaches that way, such as its configuration.
std::optional<std::string> real_path(const std::string& path);
std::optional<std::string> read_following(const std::string& path, std::size_t limit);

// The empty path is the top of the tree.
std::string child_of(std::string_view folder, std::string_view name);
std::string_view parent_of(std::string_view path);
std::string_view name_of(std::string_view path);
// A file's name without its last ending, and that ending with its dot. A leading dot starts no ending.
std::string_view stem_of(std::string_view path);
std::string_view ending_of(std::string_view path);
// Like path_below, but an empty `folder` means the top of the tree.
std::optional<std::string_view> relative_to(std::string_view folder, std::string_view path);

inline constexpr const char* access_list_name = "system.posix_acl_access";
inline constexpr const char* default_list_name = "system.posix_acl_default";
// An extended attribute of an open file, or empty if it has none. `path` is only for an error's message.
std::string read_attribute(int file, const char* name, const std::string& path);

}  // namespace cordon::workspace
