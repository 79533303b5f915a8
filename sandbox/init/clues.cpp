#include "sandbox/init/clues.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <tuple>
#include "base/text.hpp"
#include "sandbox/init/browser_trust.hpp"
#include "sandbox/init/call_arguments.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::size_t most_clue_bytes = 16 << 20;

// These take a folder and then a path, or a path first. sandbox/linux/filters/tables.hpp has their names.
constexpr std::array look_ups_in_a_folder{SYS_openat,    SYS_newfstatat, SYS_statx,
                                          SYS_faccessat, SYS_faccessat2, SYS_readlinkat};
#ifdef SYS_open
constexpr std::array plain_look_ups{SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink};
#else
constexpr std::array<int, 0> plain_look_ups{};
#endif

}  // namespace

void Clues::add(Kind kind, const std::string& text) {
    const std::string clue = static_cast<char>(kind) + text + '\0';
    if (size_ > most_clue_bytes || !known_.insert(clue).second) return;
    size_ += clue.size();
    std::ignore = ::write(file_.get(), clue.data(), clue.size());
}

void Clues::note_missing(const std::string& path) {
    if (!path.starts_with("/proc/")) return add(Kind::missing_path, path);
    // It starts at a process's folder: "/proc/PID/cwd/" or "/proc/PID/fd/N/".
    const std::size_t start = path.find('/', 6) + 1;
    const bool is_current = path.compare(start, 4, "cwd/") == 0;
    const std::size_t end = path.find('/', is_current ? start : start + 3);
    if (end == std::string::npos || (!is_current && path.compare(start, 3, "fd/") != 0)) return;
    const Fd folder(::open(path.substr(0, end).c_str(), O_PATH | O_CLOEXEC));
    if (folder) add(Kind::missing_path, real_path_of(folder) + path.substr(end));
}

void Clues::note_program(const std::string& path, const std::string& arguments) {
    const std::string name = path.substr(path.rfind('/') + 1);
    if (is_word_in("bwrap unshare nsenter chroot firejail nsjail docker podman buildah runc crun rootlesskit mount "
                   "fusermount fusermount3",
                   name))
        add(Kind::own_sandbox, name);
    const auto has = [&](std::string_view option) { return contains(arguments, option); };
    if (is_chromium(path) && !has("--no-sandbox") && !has("--type=") && !has("--version"))
        add(Kind::browser_sandbox, name);
}

bool Clues::note_look_up(const seccomp_notif& call) {
    const bool has_folder = std::ranges::count(look_ups_in_a_folder, call.data.nr) > 0;
    if (!has_folder && std::ranges::count(plain_look_ups, call.data.nr) == 0) return false;
    const auto path = read_path(call, has_folder ? 1 : 0, has_folder);
    struct stat status{};
    if (path && ::stat(path->c_str(), &status) != 0 && errno == ENOENT) note_missing(*path);
    return true;
}

}  // namespace cordon::sandbox
