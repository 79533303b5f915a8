#include "supervisor/work_folder.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "supervisor/kernel/cgroup.hpp"
#include "supervisor/plan/paths.hpp"
#include "supervisor/trees.hpp"
#include "supervisor/worker.hpp"
#include "workspace/apply.hpp"

namespace cordon::supervisor {
namespace {

// A symlink to the workspace, since one of those is written whole or not at all.
constexpr const char* applying_note = "/applying-to";
constexpr const char* journal_folder = "/journal";

std::string read_note(const std::string& path) {
    std::error_code missing;
    return std::filesystem::read_symlink(path, missing);
}

// Anyone can make names in /var/tmp, so the area is used only if it is this user's alone.
bool is_own_area(const std::string& area) {
    struct stat status{};
    return ::lstat(area.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
           (status.st_mode & 066) == 0;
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
    Cgroup::remove_abandoned();
    if (!is_own_area(area)) return {};
    std::vector<std::string> news;
    for (const auto& [path, lock] : claim_abandoned_folders(area)) {
        try {
            for (std::string& item : recover_patch(path, the_caller())) news.push_back(std::move(item));
            remove_tree(path);
        } catch (const Error& error) {
            news.push_back(fmt::format("could not clear {}, left by a killed run: {}", path, error.what()));
        }
    }
    return news;
}

WorkFolder::WorkFolder(const std::string& area) {
    if (::mkdir(area.c_str(), 0711) != 0 && errno != EEXIST) {
        throw SystemError(errno, "cannot make " + area + " (CORDON_WORK_DIR can name another place)");
    }
    if (!is_own_area(area)) fail("{} is not this user's private folder; remove it, or set CORDON_WORK_DIR", area);
    folder_ = make_locked_folder(area);
}

WorkFolder::~WorkFolder() {
    try {
        if (read_note(folder_.path + applying_note).empty()) remove_tree(folder_.path);
    } catch (const Error&) {
        // The next command tries again, and reports it.
    }
}

bool WorkFolder::can_hold_overlays() const {
    struct statfs system{};
    return ::fstatfs(lock(), &system) == 0 && system.f_type != OVERLAYFS_SUPER_MAGIC;
}

std::string WorkFolder::make_folder(const std::string& name, Ids owner) const {
    std::string folder = folder_.path + "/" + name;
    check(::mkdir(folder.c_str(), 0700), "cannot make {}", folder);
    if (owner.uid != ::geteuid()) check(::chown(folder.c_str(), owner.uid, owner.gid), "cannot hand over {}", folder);
    return folder;
}

std::string WorkFolder::keep(const std::string& name, const Caller& caller) const {
    std::string kept = folder_.path + "-kept";
    const std::string source = folder_.path + "/" + name;
    // Other users can pass through the area, and these files are unchecked: some may be setuid.
    check(::chmod(source.c_str(), 0700), "cannot close {} to other users", source);
    check(::rename(source.c_str(), kept.c_str()), "cannot keep the agent's work in {}", kept);
    if (caller.privileged) give_tree(kept, caller.ids);
    return kept;
}

std::string WorkFolder::make_journal(const std::string& workspace, Ids owner) const {
    std::string journal = make_folder(journal_folder + 1, owner);
    check(::fchmod(lock(), 0711), "cannot let the workspace's owner through {}", folder_.path);
    check(::symlink(workspace.c_str(), (folder_.path + applying_note).c_str()), "cannot write in {}", folder_.path);
    return journal;
}

void WorkFolder::forget_journal() const {
    ::unlink((folder_.path + applying_note).c_str());
}

void WorkFolder::recover_from_journal(const Caller& caller) const {
    recover_patch(folder_.path, caller);
}

}  // namespace cordon::supervisor
