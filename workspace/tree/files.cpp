#include "workspace/tree/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <sys/xattr.h>
#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

constexpr int never_block = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

std::optional<std::string> read_if_plain(const Fd& file, std::size_t limit, std::string_view name) {
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    if (static_cast<std::size_t>(status.st_size) > limit) {
        fail("{} is larger than the limit of {}", printable(name), human_bytes(limit));
    }
    return read_part(file.get(), 0, status.st_size, printable(name));
}

[[noreturn]] void fail_on_path(std::string_view action, std::string_view path) {
    const int code = errno;
    throw SystemError(code, fmt::format("cannot {} {}", action, printable(path)));
}

}  // namespace

Fd open_folder(int root, const std::string& path) {
    return open_beneath(root, path, O_RDONLY | O_DIRECTORY);
}

Fd open_parent(int root, std::string_view path) {
    return open_beneath(root, std::string(parent_of(path)), O_PATH | O_DIRECTORY);
}

std::vector<FolderEntry> list_folder(int folder) {
    std::vector<FolderEntry> entries;
    alignas(dirent64) std::array<char, 32768> buffer;
    while (const ssize_t size = check(::getdents64(folder, buffer.data(), buffer.size()), "cannot list a folder")) {
        for (ssize_t at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
            at += entry->d_reclen;
            const std::string_view name = entry->d_name;
            if (name == "." || name == "..") continue;
            unsigned char type = entry->d_type;
            if (struct stat status{}; type == DT_UNKNOWN) {
                if (::fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
                type = IFTODT(status.st_mode);
            }
            entries.push_back({std::string(name), type});
        }
    }
    return entries;
}

std::string read_attribute(int file, const char* name, const std::string& path) {
    std::string list(std::max<ssize_t>(0, ::fgetxattr(file, name, nullptr, 0)), '\0');
    if (!list.empty())
        check(::fgetxattr(file, name, list.data(), list.size()), "cannot read the attributes of {}", printable(path));
    return list;
}

std::optional<struct stat> status_of(int root, const std::string& path) {
    struct stat status{};
    // A single name cannot pass through a symlink, so one fstatat is enough.
    const bool is_name = !contains(path, "/") && path != "..";
    if (is_name && ::fstatat(root, path.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0) return status;
    const Fd file = is_name ? Fd() : open_beneath(root, path, O_PATH | O_NOFOLLOW);
    if (!file && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG)) return std::nullopt;
    if (!file || ::fstat(file.get(), &status) != 0) fail_on_path("look at", path);
    return status;
}

std::optional<std::string> read_plain(int root, const std::string& path, std::size_t limit) {
    return read_if_plain(open_beneath(root, path, never_block), limit, path);
}

std::string read_link(int root, const std::string& path) {
    const Fd link = open_beneath(root, path, O_PATH | O_NOFOLLOW);
    std::array<char, PATH_MAX> target;
    const ssize_t size = link ? ::readlinkat(link.get(), "", target.data(), target.size()) : -1;
    if (size < 0) fail_on_path("read the symlink", path);
    return {target.data(), static_cast<std::size_t>(size)};
}

std::string read_content(int root, const std::string& path, const struct stat& status) {
    if (S_ISLNK(status.st_mode)) return read_link(root, path);
    auto bytes = read_plain(root, path, limits::file_bytes);
    if (!bytes) fail_on_path("read", path);
    return std::move(*bytes);
}

void create_file(int root, const std::string& path, std::string_view bytes, mode_t mode) {
    const Fd file = open_beneath(root, path, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (!file) fail_on_path("make", path);
    write_all(file.get(), bytes, "a copy of a changed file");
}

std::optional<std::string> real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved;
    if (::realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
    return resolved.data();
}

std::optional<std::string> read_following(const std::string& path, std::size_t limit) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return read_if_plain(Fd(::open(path.c_str(), never_block)), limit, path);
}

std::string child_of(std::string_view folder, std::string_view name) {
    std::string path(folder);
    if (!path.empty() && !name.empty()) path += '/';
    return path += name;
}

std::string_view parent_of(std::string_view path) {
    const auto slash = path.rfind('/');
    return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string_view stem_of(std::string_view path) {
    const std::string_view name = name_of(path);
    return name.rfind('.') == 0 ? name : name.substr(0, name.rfind('.'));
}

std::string_view ending_of(std::string_view path) {
    return name_of(path).substr(stem_of(path).size());
}

std::optional<std::string_view> relative_to(std::string_view folder, std::string_view path) {
    return folder.empty() ? path : path_below(folder, path);
}

}  // namespace cordon::workspace
