#include "sandbox/linux/locked_folder.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::string_view folder_prefix = "cordon-";

}  // namespace

bool is_locked_folders_name(std::string_view name) {
    return name.starts_with(folder_prefix) && name.size() == folder_prefix.size() + 6;
}

LockedFolder make_locked_folder(const std::string& parent, int how) {
    // Another command may claim and remove the folder in the moment before it is locked. Then this starts again.
    for (;;) {
        LockedFolder folder{fmt::format("{}/{}XXXXXX", parent, folder_prefix)};
        if (::mkdtemp(folder.path.data()) == nullptr) throw SystemError(errno, "cannot make a folder in " + parent);
        folder.lock.reset(::open(folder.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!folder.lock && errno == ENOENT) continue;
        check(folder.lock ? ::flock(folder.lock.get(), how) : -1, "cannot lock {}", folder.path);
        if (::access(folder.path.c_str(), F_OK) == 0) return folder;
    }
}

std::vector<LockedFolder> claim_abandoned_folders(const std::string& parent) {
    std::vector<LockedFolder> claimed;
    for (const std::string& name : names_in(AT_FDCWD, parent)) {
        if (!is_locked_folders_name(name)) continue;
        LockedFolder folder{parent + "/" + name};
        folder.lock.reset(::open(folder.path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        struct stat status{};
        if (::fstat(folder.lock.get(), &status) != 0 || status.st_uid != ::geteuid()) continue;
        if (::flock(folder.lock.get(), LOCK_EX | LOCK_NB) == 0) claimed.push_back(std::move(folder));
    }
    return claimed;
}

}  // namespace cordon::sandbox
