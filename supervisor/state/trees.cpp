#include "supervisor/state/trees.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::supervisor {
namespace {

constexpr unsigned deepest_walk = 512;

// Returns false for a folder that is not empty, after giving its owner full access so that it can be emptied.
bool remove_entry(int folder, const std::string& name) {
    if (::unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) return true;
    if (errno == EISDIR && ::unlinkat(folder, name.c_str(), AT_REMOVEDIR) == 0) return true;
    if (errno != ENOTEMPTY && errno != EEXIST) throw SystemError(errno, "cannot clear the run's scratch space");
    check(::fchmodat(folder, name.c_str(), 0700, 0), "cannot clear the run's scratch space");
    return false;
}

std::uint64_t size_below(int folder, unsigned depth, std::set<ino_t>& linked) {
    constexpr std::uint64_t beyond_any_limit = std::uint64_t{1} << 60;
    if (depth > deepest_walk) return beyond_any_limit;
    std::uint64_t size = 0;
    for (const std::string& name : sandbox::names_in(folder)) {
        struct stat status{};
        if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
        if (!S_ISDIR(status.st_mode) && status.st_nlink > 1 && !linked.insert(status.st_ino).second) continue;
        // An empty file uses up an inode, so it counts as one block.
        size += std::max<std::uint64_t>(status.st_blocks * 512, 4096);
        const Fd inner = S_ISDIR(status.st_mode) ? open_beneath(folder, name, O_RDONLY | O_DIRECTORY) : Fd();
        if (inner) size += size_below(inner.get(), depth + 1, linked);
        if (size >= beyond_any_limit) break;
    }
    return size;
}

// A folder's owner is changed after its contents', so that the new owner cannot redirect the walk.
void give_entry(int folder, const std::string& name, Ids owner, unsigned depth) {
    const Fd inner(::openat(folder, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (inner && depth < deepest_walk) {
        for (const std::string& entry : sandbox::names_in(inner.get()))
            give_entry(inner.get(), entry, owner, depth + 1);
    }
    check(::fchownat(folder, name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW),
          "cannot hand over the agent's work");
}

}  // namespace

// Nested folders are moved up to the top rather than entered, so a deep tree costs neither stack nor descriptors.
void remove_tree(const std::string& path) {
    if (remove_entry(AT_FDCWD, path)) return;
    const Fd top = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    std::vector<std::string> pending = sandbox::names_in(top.get());
    for (std::uint64_t moved = 0; !pending.empty();) {
        const std::string name = std::move(pending.back());
        pending.pop_back();
        if (remove_entry(top.get(), name)) continue;
        const Fd folder = open_beneath(top.get(), name, O_RDONLY | O_DIRECTORY);
        for (const std::string& inner : sandbox::names_in(folder.get())) {
            if (remove_entry(folder.get(), inner)) continue;
            pending.push_back(fmt::format("moved-{}-{}", ::getpid(), ++moved));
            check(::renameat(folder.get(), inner.c_str(), top.get(), pending.back().c_str()), "cannot clear {}", path);
        }
        check(::unlinkat(top.get(), name.c_str(), AT_REMOVEDIR), "cannot clear {}", path);
    }
    check(::rmdir(path.c_str()), "cannot remove {}", path);
}

void give_tree(const std::string& path, Ids owner) {
    give_entry(AT_FDCWD, path, owner, 0);
}

std::uint64_t tree_size(int folder) {
    std::set<ino_t> linked;
    return size_below(folder, 0, linked);
}

}  // namespace cordon::supervisor
