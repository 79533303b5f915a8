#include "sandbox/init/movable_folders.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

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
    const std::array times{status.st_atim, status.st_mtim};
    if (move_entries(folder.get(), twin.get(), depth) && ::futimens(twin.get(), times.data()) == 0 &&
        ::fchmod(twin.get(), status.st_mode) == 0 && move_entry(parent, twin_name, parent, name)) {
        return true;
    }
    move_entries(twin.get(), folder.get(), depth);
    ::unlinkat(parent, twin_name, AT_REMOVEDIR);
    return false;
}

bool move_entries(int from, int to, unsigned depth) {
    for (const std::string& name : names_in(from)) {
        const auto moved = [&] { return move_entry(from, name, to, name); };
        if (!moved() && !(errno == EXDEV && replace_with_twin(from, name, depth + 1) && moved())) return false;
    }
    return true;
}

}  // namespace

void make_folder_movable(const std::string& path, timespec started) {
    struct stat status{};
    struct statfs system{};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
    if (::statfs(path.c_str(), &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC) return;
    // Overlayfs gives a folder that is in more than one layer a link count of 1.
    const bool from_host = status.st_nlink == 1 || std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) <=
                                                       std::pair(started.tv_sec, started.tv_nsec);
    if (!from_host) return;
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
