#include "sandbox/init/movable_folders.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include <algorithm>
#include "base/fd.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/paths.hpp"

namespace cordon::sandbox {
namespace {

constexpr const char* twin_name = ".cordon-moving";

bool move_entry(int from, const std::string& name, int to, const std::string& new_name) {
    return ::renameat(from, name.c_str(), to, new_name.c_str()) == 0;
}

// Returns false at the first entry that will not move.
bool move_entries(int from, int to, unsigned depth);

bool replace_with_twin(int parent, const std::string& name, unsigned depth) {
    const Fd folder = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
    struct stat status{};
    if (depth > 128 || !folder || ::fstat(folder.get(), &status) != 0 || ::mkdirat(parent, twin_name, 0700) != 0)
        return false;
    const Fd twin = open_beneath(parent, twin_name, O_RDONLY | O_DIRECTORY);
    if ((status.st_mode & S_IWUSR) == 0) ::fchmod(folder.get(), status.st_mode | S_IWUSR);
    const std::array times{status.st_atim, status.st_mtim};
    if (move_entries(folder.get(), twin.get(), depth) && ::futimens(twin.get(), times.data()) == 0 &&
        ::fchmod(twin.get(), status.st_mode) == 0 && move_entry(parent, twin_name, parent, name)) {
        return true;
    }
    move_entries(twin.get(), folder.get(), depth);
    if ((status.st_mode & S_IWUSR) == 0) ::fchmod(folder.get(), status.st_mode);
    ::unlinkat(parent, twin_name, AT_REMOVEDIR);
    return false;
}

bool set_mode(int parent, const std::string& name, mode_t mode) {
    return ::fchmod(open_beneath(parent, name, O_RDONLY | O_DIRECTORY).get(), mode) == 0;
}

bool move_inner(int from, const std::string& name, int to, unsigned depth) {
    const auto moved = [&] { return move_entry(from, name, to, name); };
    if (moved()) return true;
    if (errno == EXDEV) return replace_with_twin(from, name, depth + 1) && moved();
    // A folder can get a new parent only while it is writable.
    struct stat status{};
    if (errno != EACCES || ::fstatat(from, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        (status.st_mode & S_IWUSR) != 0 || !set_mode(from, name, status.st_mode | S_IWUSR))
        return false;
    const bool is_moved = move_inner(from, name, to, depth);
    set_mode(is_moved ? to : from, name, status.st_mode);
    return is_moved;
}

bool move_entries(int from, int to, unsigned depth) {
    return std::ranges::all_of(names_in(from),
                               [&](const std::string& name) { return move_inner(from, name, to, depth); });
}

// Someone may be editing in the host's folder, so only the time of its making shows that it is older than the run.
bool is_older(const std::string& path, timespec started) {
    struct statx status{};
    if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &status) != 0) return false;
    const statx_timestamp made = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_ctime;
    return std::pair<std::int64_t, std::int64_t>(made.tv_sec, made.tv_nsec) <=
           std::pair<std::int64_t, std::int64_t>(started.tv_sec, started.tv_nsec);
}

}  // namespace

void make_folder_movable(const std::string& path, timespec started) {
    struct stat status{};
    struct statfs system{};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
    if (::statfs(path.c_str(), &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC) return;
    // Overlayfs gives a folder that is in more than one layer a link count of 1.
    if (status.st_nlink != 1 && !is_older(path, started)) return;
    std::error_code gone;
    const std::string real = std::filesystem::canonical(path, gone);
    if (gone) return;
    const Fd parent(::open(parent_of(real).c_str(), O_PATH | O_CLOEXEC));
    struct stat above{};
    // A mount point cannot be renamed anyway, so it is left alone.
    if (::fstat(parent.get(), &above) == 0 && above.st_dev == status.st_dev)
        replace_with_twin(parent.get(), real.substr(real.rfind('/') + 1), 0);
}

}  // namespace cordon::sandbox
