#include "supervisor/work_folder.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "supervisor/kernel/proc_files.hpp"
#include "supervisor/plan/paths.hpp"
#include "supervisor/trees.hpp"
#include "supervisor/worker.hpp"
#include "workspace/apply.hpp"

namespace cordon::supervisor {
namespace {

// A work folder's notes are symlinks, which are written whole or not at all.
constexpr const char* applying_note = "/applying-to";
constexpr const char* journal_folder = "/journal";

std::string cgroup_note(unsigned index) {
    return fmt::format("/cgroup-{}", index);
}

std::string read_note(const std::string& path) {
    std::error_code missing;
    return std::filesystem::read_symlink(path, missing);
}

// Anyone can make names in /var/tmp, so the area is used only if it is this user's alone.
Fd lock_area(const std::string& area, int how) {
    Fd folder = open_file(area, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    struct stat status{};
    check(::fstat(folder.get(), &status), "cannot read {}", area);
    if (status.st_uid != ::geteuid() || (status.st_mode & 066) != 0) {
        fail("{} is not this user's private folder; remove it, or set CORDON_WORK_DIR", area);
    }
    check(::flock(folder.get(), how), "cannot lock {}", area);
    return folder;
}

void clear_work_folder(const std::string& path) {
    for (unsigned index = 0;; ++index) {
        const std::string cgroup = read_note(path + cgroup_note(index));
        if (cgroup.empty()) break;
        // A killed run's processes may still be on their way out.
        for (int tries = 0; ::rmdir(cgroup.c_str()) != 0 && errno != ENOENT; ++tries) {
            if (errno != EBUSY || tries == 200) throw SystemError(errno, "cannot remove the cgroup " + cgroup);
            ::usleep(5000);
        }
    }
    remove_tree(path);
}

Strings recover_patch(const std::string& path, const Caller& caller) {
    const std::string workspace = read_note(path + applying_note);
    if (workspace.empty() || !is_folder(workspace)) return {};
    const std::string journal = path + journal_folder;
    Worker recovery(caller, {.ids = owner_of(journal), .writable = {workspace, journal}}, [&] {
        const auto outcome = workspace::recover_apply(journal);
        return outcome ? Strings{*outcome} : Strings{};
    });
    Strings news = recovery.result();
    ::unlink((path + applying_note).c_str());
    return news;
}

}  // namespace

std::string work_area(const Environment& environment) {
    return fmt::format("{}/cordon-{}", trace(environment.get_or("CORDON_WORK_DIR", "/var/tmp")).real, user_label());
}

std::vector<std::string> clear_abandoned_work(const Environment& environment) {
    const std::string area = work_area(environment);
    if (names_in(AT_FDCWD, area).empty()) return {};
    std::vector<std::pair<std::string, Fd>> abandoned;
    {
        // A new folder is locked a moment after it is made; its maker holds the area meanwhile.
        const Fd listing = lock_area(area, LOCK_EX);
        for (const std::string& name : names_in(listing.get())) {
            Fd folder = open_beneath(listing.get(), name, O_RDONLY | O_DIRECTORY);
            if (folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
                abandoned.emplace_back(area + "/" + name, std::move(folder));
        }
    }
    std::vector<std::string> news;
    for (const auto& [path, lock] : abandoned) {
        try {
            for (std::string& item : recover_patch(path, identify_caller(environment))) news.push_back(std::move(item));
            clear_work_folder(path);
        } catch (const Error& error) {
            news.push_back(fmt::format("could not clear {}, left by a killed run: {}", path, error.what()));
        }
    }
    return news;
}

WorkFolder::WorkFolder(const std::string& area) : path_(area + "/XXXXXX") {
    if (::mkdir(area.c_str(), 0711) != 0 && errno != EEXIST) {
        throw SystemError(errno, "cannot make " + area + " (CORDON_WORK_DIR can name another place)");
    }
    const Fd making = lock_area(area, LOCK_SH);
    if (::mkdtemp(path_.data()) == nullptr) throw SystemError(errno, "cannot make a folder in " + area);
    lock_ = open_file(path_, O_RDONLY | O_DIRECTORY);
    check(::flock(lock_.get(), LOCK_EX), "cannot lock {}", path_);
}

WorkFolder::~WorkFolder() {
    try {
        if (read_note(path_ + applying_note).empty()) clear_work_folder(path_);
    } catch (const Error&) {
        // The next command tries again, and reports it.
    }
}

std::string WorkFolder::name() const {
    return "cordon-" + path_.substr(path_.rfind('/') + 1);
}

bool WorkFolder::can_hold_overlays() const {
    struct statfs system{};
    return ::fstatfs(lock_.get(), &system) == 0 && system.f_type != OVERLAYFS_SUPER_MAGIC;
}

std::string WorkFolder::make_folder(const std::string& name, Ids owner) const {
    std::string folder = path_ + "/" + name;
    check(::mkdir(folder.c_str(), 0700), "cannot make {}", folder);
    if (owner.uid != ::geteuid()) check(::chown(folder.c_str(), owner.uid, owner.gid), "cannot hand over {}", folder);
    return folder;
}

std::string WorkFolder::make_journal(const std::string& workspace, Ids owner) const {
    std::string journal = make_folder(journal_folder + 1, owner);
    check(::fchmod(lock(), 0711), "cannot let the workspace's owner through {}", path_);
    check(::symlink(workspace.c_str(), (path_ + applying_note).c_str()), "cannot write in {}", path_);
    return journal;
}

void WorkFolder::forget_journal() const {
    ::unlink((path_ + applying_note).c_str());
}

void WorkFolder::recover_from_journal(const Caller& caller) const {
    recover_patch(path_, caller);
}

void WorkFolder::note_cgroup(const std::string& folder) {
    check(::symlink(folder.c_str(), (path_ + cgroup_note(cgroups_++)).c_str()), "cannot write in {}", path_);
}

}  // namespace cordon::supervisor
