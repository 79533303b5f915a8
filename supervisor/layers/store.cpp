#include "supervisor/layers/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "sandbox/linux/identity.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/paths.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/state/trees.hpp"

namespace cordon::supervisor {
namespace {

// A symlink to "BYTES LABEL", because those are written atomically.
constexpr const char* label_link = "/label";

Fd lock_entry(const std::string& path, int how) {
    Fd lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return lock && ::flock(lock.get(), how | LOCK_NB) == 0 ? std::move(lock) : Fd();
}

}  // namespace

std::vector<LayerStore::Listed> LayerStore::list() const {
    std::vector<Listed> entries;
    for (const std::string& name : sandbox::names_in(AT_FDCWD, folder_ + "/.")) {
        Listed entry{folder_ + "/" + name};
        struct stat status{};
        if (!sandbox::is_locked_folders_name(name) || ::lstat(entry.path.c_str(), &status) != 0) continue;
        const std::string link = link_target(entry.path + label_link);
        entry.label = link.substr(link.find(' ') + 1);
        entry.bytes = sandbox::number_after(link, "");
        entry.used = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
        entries.push_back(std::move(entry));
    }
    std::ranges::sort(entries, std::greater(), &Listed::used);
    return entries;
}

std::optional<sandbox::LockedFolder> LayerStore::open(const Listed& entry) {
    Fd lock = lock_entry(entry.path, LOCK_SH);
    if (!lock || link_target(entry.path + label_link).empty()) return std::nullopt;
    return sandbox::LockedFolder{entry.path, std::move(lock)};
}

void LayerStore::note_use(const sandbox::LockedFolder& entry) {
    ::futimens(entry.lock.get(), nullptr);
}

sandbox::LockedFolder LayerStore::begin() const {
    make_private_folder(sandbox::parent_of(folder_), folder_.substr(folder_.rfind('/') + 1));
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    return sandbox::make_locked_folder(folder_, LOCK_SH);
}

void LayerStore::add_file(const sandbox::LockedFolder& entry, const char* name, int content) {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    const Fd file = open_beneath(entry.lock.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    copy_content(content, check(file.get(), "cannot write in {}", entry.path), name);
}

void LayerStore::publish(const sandbox::LockedFolder& entry, const std::string& label, std::uint64_t bytes) {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    check(::symlink(fmt::format("{} {}", bytes, label).c_str(), (entry.path + label_link).c_str()),
          "cannot write in {}", entry.path);
}

bool LayerStore::remove(const Listed& entry) {
    const Fd lock = lock_entry(entry.path, LOCK_EX);
    if (!lock) return false;
    // The caller could have put a symlink anywhere in this path, so root deletes only what the caller could.
    const sandbox::CreateFilesAs caller(sandbox::the_caller().ids, sandbox::FileRights::owners);
    ::unlink((entry.path + label_link).c_str());
    remove_tree(entry.path);
    return true;
}

void LayerStore::expire(const Bounds& bounds) const {
    const time_t oldest = std::time(nullptr) - bounds.unused_for.count();
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    for (const Listed& entry : list()) {
        bytes += entry.bytes;
        const bool is_past_bounds =
            ++count > bounds.entries || (count > 1 && bytes > bounds.bytes) || entry.used.first <= oldest;
        try {
            // An entry with no label may just have been finished, and so is looked at again.
            if (entry.label.empty() ? link_target(entry.path + label_link).empty() : is_past_bounds) remove(entry);
        } catch (const Error&) {
            // What is left has no label, so the next run tries again.
        }
    }
}

}  // namespace cordon::supervisor
