#include "supervisor/sandbox/overlay_calls.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/sandbox/call_arguments.hpp"
#include "supervisor/sandbox/movable_folders.hpp"
#include "workspace/files.hpp"
#include "workspace/limits.hpp"

namespace cordon::supervisor {
namespace {

// The last name stays as it is, since a rename moves a symlink rather than its target. Empty if there is no such
// folder.
std::string with_real_parent(std::string_view path) {
    while (path.ends_with('/')) path.remove_suffix(1);
    const Fd parent(::open((std::string(workspace::parent_of(path)) + '/').c_str(), O_PATH | O_CLOEXEC));
    return parent ? real_path_of(parent) + '/' + std::string(workspace::name_of(path)) : "";
}

bool is_touch(const seccomp_notif& call) {
#ifdef SYS_utime
    if (call.data.nr == SYS_utime) return true;
#endif
    return call.data.nr == SYS_utimensat;
}

}  // namespace

OverlayCalls::OverlayCalls(Fd rename_log, bool rootless) : rename_log_(std::move(rename_log)), rootless_(rootless) {
    ::clock_gettime(CLOCK_REALTIME, &started_);
}

bool OverlayCalls::handle(const seccomp_notif& call) {
    if (is_touch(call)) return touches_old_git_object(call);
    prepare_rename(call);
    return false;
}

void OverlayCalls::prepare_rename(const seccomp_notif& call) {
    const bool relative = call.data.nr == SYS_renameat || call.data.nr == SYS_renameat2;
    const auto from = read_path(call, relative ? 1 : 0, relative);
    const auto to = read_path(call, relative ? 3 : 1, relative);
    if (!from || !to) return;
    if (rename_log_) {
        const std::string real_from = with_real_parent(*from);
        const std::string real_to = with_real_parent(*to);
        log_rename(real_from, real_to);
        if (call.data.nr == SYS_renameat2 && (call.data.args[4] & RENAME_EXCHANGE) != 0) log_rename(real_to, real_from);
    }
    if (rootless_) make_folder_movable(*from, started_);
}

// Where the log ends early, a moved file is still looked for by its content.
void OverlayCalls::log_rename(const std::string& from, const std::string& to) {
    if (from.empty() || to.empty()) return;
    const std::string entry = from + '\0' + to + '\0';
    logged_bytes_ += entry.size();
    if (logged_bytes_ > workspace::limits::rename_log_bytes ||
        ::write(rename_log_.get(), entry.data(), entry.size()) != std::ssize(entry)) {
        rename_log_.reset();
    }
}

// When git is to store an object that it has, it touches the file or pack that holds it, so that a clean-up spares it.
// The overlay would copy the whole pack for that, although no clean-up in here can reach the real one.
bool OverlayCalls::touches_old_git_object(const seccomp_notif& call) const {
    const bool relative = call.data.nr == SYS_utimensat;
    const auto path = read_path(call, relative ? 1 : 0, relative);
    if (!path) return false;
    const std::string objects(workspace::parent_of(workspace::parent_of(*path)));
    struct stat status{};
    return workspace::name_of(objects) == "objects" && ::access((objects + "/../HEAD").c_str(), F_OK) == 0 &&
           ::stat(path->c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           workspace::is_earlier(status.st_ctim, started_);
}

}  // namespace cordon::supervisor
