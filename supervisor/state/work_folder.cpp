#include "supervisor/state/work_folder.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.hpp"
#include "sandbox/plan/paths.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/state/trees.hpp"
#include "supervisor/workers/worker.hpp"
#include "workspace/apply/apply.hpp"

namespace cordon::supervisor {
namespace {

// This names the workspace that is being patched. It is a symlink, because those are written atomically.
constexpr const char* applying_note = "applying-to";
constexpr const char* journal_folder = "journal";

// Anyone can make names in /var/tmp, so the area is used only if it is this user's alone.
bool is_own_area(const std::string& area) {
    struct stat status{};
    return ::lstat(area.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
           (status.st_mode & 066) == 0;
}

}  // namespace

std::string work_area(const Environment& environment) {
    return fmt::format("{}/cordon-{}", sandbox::trace(environment.get_or("CORDON_WORK_DIR", "/var/tmp")).real,
                       sandbox::outer_uid());
}

std::vector<sandbox::LockedFolder> claim_abandoned_work(const std::string& area) {
    return is_own_area(area) ? sandbox::claim_abandoned_folders(area) : std::vector<sandbox::LockedFolder>();
}

WorkFolder::WorkFolder(const std::string& area) {
    if (::mkdir(area.c_str(), 0711) != 0 && errno != EEXIST) {
        throw SystemError(errno, "cannot make " + area + " (CORDON_WORK_DIR can name another place)");
    }
    if (!is_own_area(area)) fail("{} is not this user's private folder; remove it, or set CORDON_WORK_DIR", area);
    folder_ = sandbox::make_locked_folder(area);
}

WorkFolder::~WorkFolder() {
    try {
        if (remover_) remover_->wait();
        clear();
    } catch (const Error&) {
        // The next command tries again, and reports it.
    }
}

void WorkFolder::clear() const {
    if (!has(applying_note) && !has(unsaved_note)) remove_tree(folder_.path);
}

bool WorkFolder::can_hold_overlays() const {
    struct statfs system{};
    return ::fstatfs(lock(), &system) == 0 && system.f_type != OVERLAYFS_SUPER_MAGIC;
}

bool WorkFolder::has(const std::string& name) const {
    return ::faccessat(lock(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

void WorkFolder::remove(const std::string& name) const {
    remove_tree(path(name));
}

void WorkFolder::remove_meanwhile(const std::string& name) {
    if (remover_) return;
    remover_.emplace([&] {
        try {
            sandbox::die_with_parent();
            sandbox::close_all_but({});
            remove(name);
        } catch (const Error&) {
            // clear() removes whatever is left.
        }
        return 0;
    });
}

std::string WorkFolder::make_folder(const std::string& name, Ids owner) const {
    std::string folder = path(name);
    remove(name);
    check(::mkdir(folder.c_str(), 0700), "cannot make {}", folder);
    if (owner.uid != ::geteuid()) check(::chown(folder.c_str(), owner.uid, owner.gid), "cannot hand over {}", folder);
    return folder;
}

std::string WorkFolder::keep(const std::string& name) const {
    const sandbox::Caller& caller = sandbox::the_caller();
    std::string kept = folder_.path + "-kept";
    const std::string source = path(name);
    // Other users can pass through the area, and these files are unchecked: some may be setuid.
    check(::chmod(source.c_str(), 0700), "cannot close {} to other users", source);
    check(::rename(source.c_str(), kept.c_str()), "cannot keep the agent's work in {}", kept);
    if (caller.privileged) give_tree(kept, caller.ids);
    return kept;
}

std::string WorkFolder::make_journal(const std::string& workspace, Ids owner) const {
    std::string journal = make_folder(journal_folder, owner);
    check(::fchmod(lock(), 0711), "cannot let the workspace's owner through {}", folder_.path);
    check(::symlink(workspace.c_str(), path(applying_note).c_str()), "cannot write in {}", folder_.path);
    return journal;
}

void WorkFolder::forget_journal() const {
    remove(applying_note);
}

std::optional<std::string> WorkFolder::recover_from_journal() const {
    const std::string workspace = link_target(path(applying_note));
    const std::string journal = path(journal_folder);
    std::optional<std::string> outcome;
    if (!workspace.empty() && sandbox::is_folder(workspace)) {
        outcome = in_worker({.ids = sandbox::owner_of(journal), .writable = {workspace, journal}},
                            [&] { return workspace::recover_apply(journal); });
    }
    forget_journal();
    return outcome;
}

}  // namespace cordon::supervisor
