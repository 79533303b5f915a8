#include "sandbox/init/overlay_calls.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sandbox/init/call_arguments.hpp"
#include "sandbox/init/movable_folders.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::sandbox {
namespace {

// Empty if the process has gone.
std::string absolute_path(const seccomp_notif& call, int folder, const std::string& path, std::string& current_folder) {
    if (path.starts_with('/')) return path;
    std::string other_folder;
    std::string& start = folder == AT_FDCWD ? current_folder : other_folder;
    if (start.empty()) {
        std::array<char, PATH_MAX> target;
        start.assign(target.data(), std::max<ssize_t>(0, ::readlink(as_seen_by(call, folder, "").c_str(), target.data(),
                                                                    target.size())));
    }
    return start.empty() ? "" : start + '/' + path;
}

bool is_touch(const seccomp_notif& call) {
#ifdef SYS_utime
    if (call.data.nr == SYS_utime) return true;
#endif
    return call.data.nr == SYS_utimensat;
}

}  // namespace

OverlayCalls::OverlayCalls(Fd rename_log) : rename_log_(std::move(rename_log)) {
    ::clock_gettime(CLOCK_REALTIME, &started_);
}

bool OverlayCalls::handle(const seccomp_notif& call) {
    if (is_touch(call)) return touches_old_git_object(call);
    prepare_rename(call);
    return false;
}

void OverlayCalls::prepare_rename(const seccomp_notif& call) {
    const bool relative = call.data.nr == SYS_renameat || call.data.nr == SYS_renameat2;
    std::string current_folder;
    const auto path_at = [&](std::size_t argument) {
        const auto named = read_string(call, call.data.args[argument], PATH_MAX);
        const int folder = relative ? static_cast<int>(call.data.args[argument - 1]) : AT_FDCWD;
        return named ? absolute_path(call, folder, *named, current_folder) : "";
    };
    const std::string from = path_at(relative ? 1 : 0);
    const bool swaps = call.data.nr == SYS_renameat2 && (call.data.args[4] & RENAME_EXCHANGE) != 0;
    const std::string to = rename_log_ || swaps ? path_at(relative ? 3 : 1) : "";
    if (rename_log_) log_rename(from, to);
    if (rename_log_ && swaps) log_rename(to, from);
    if (!from.empty()) make_folder_movable(as_seen_by(call, AT_FDCWD, from), started_);
    if (swaps && !to.empty()) make_folder_movable(as_seen_by(call, AT_FDCWD, to), started_);
}

// The log may safely stop early, because the patch's maker also looks for a moved file by its content.
void OverlayCalls::log_rename(const std::string& from, const std::string& to) {
    if (from.empty() || to.empty()) return;
    const std::string entry = from + '\0' + to + '\0';
    logged_bytes_ += entry.size();
    if (logged_bytes_ > workspace::limits::rename_log_bytes ||
        ::write(rename_log_.get(), entry.data(), entry.size()) != std::ssize(entry)) {
        rename_log_.reset();
    }
}

// When git stores an object that it already has, it touches the file or pack that holds it, so that gc keeps it. The
// overlay would copy the whole pack for that. The touch can be skipped, as gc in here cannot remove the host's file.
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

}  // namespace cordon::sandbox
