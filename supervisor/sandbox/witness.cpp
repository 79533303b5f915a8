#include "supervisor/sandbox/witness.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/plan/programs.hpp"
#include "supervisor/sandbox/movable_folders.hpp"

namespace cordon::supervisor {
namespace {

using SightingKind = proxy::Sighting::Kind;

// How many bytes could be read; a read stops at the first unmapped page.
ssize_t read_memory(const seccomp_notif& call, std::uint64_t address, void* into, std::size_t size) {
    const iovec local{into, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return ::process_vm_readv(static_cast<pid_t>(call.pid), &local, 1, &remote, 1, 0);
}

std::optional<std::string> read_string(const seccomp_notif& call, std::uint64_t address, std::size_t limit) {
    std::string text(limit, '\0');
    if (read_memory(call, address, text.data(), limit) < 0) return std::nullopt;
    text.resize(std::min(text.find('\0'), limit));
    return text;
}

// As many as fit in a sighting, each ending in a zero byte.
std::string read_arguments(const seccomp_notif& call, std::uint64_t address) {
    std::array<std::uint64_t, 64> pointers{};
    read_memory(call, address, pointers.data(), sizeof pointers);
    std::string text;
    for (const std::uint64_t pointer : pointers) {
        if (pointer == 0 || text.size() > sizeof(proxy::Sighting::text)) break;
        text += read_string(call, pointer, 1024).value_or("") + '\0';
    }
    return text;
}

// The path by which init reaches what the caller means by `path`.
std::string as_seen_by(const seccomp_notif& call, int folder, const std::string& path) {
    const std::string process = fmt::format("/proc/{}", call.pid);
    for (const std::string_view own : {"/proc/self/", "/proc/thread-self/"}) {
        if (path.starts_with(own)) return process + "/" + path.substr(own.size());
    }
    if (path.starts_with("/dev/fd/")) return process + path.substr(4);
    if (path.starts_with('/')) return path;
    const std::string start = folder == AT_FDCWD ? process + "/cwd" : fmt::format("{}/fd/{}", process, folder);
    return path.empty() ? start : start + "/" + path;
}

std::string real_path_of(const Fd& file) {
    std::array<char, PATH_MAX> path;
    const ssize_t length = ::readlink(path_of_descriptor(file.get()).c_str(), path.data(), path.size());
    return length > 0 ? std::string(path.data(), length) : "(unknown)";
}

}  // namespace

Witness::Witness(Fd notifications, int sightings, const SandboxPlan& plan)
    : notifications_(std::move(notifications)),
      sightings_(sightings),
      plan_(plan),
      allowed_(plan.programs.paths.begin(), plan.programs.paths.end()) {
    ::clock_gettime(CLOCK_REALTIME, &started_);
    // SECCOMP_IOCTL_NOTIF_SET_FLAGS with SYNC_WAKE_UP: only a speed-up, which kernels before 6.6 lack.
    ::ioctl(fd(), SECCOMP_IOW(4, __u64), 1UL);
}

void Witness::handle_one() {
    seccomp_notif call{};
    if (::ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;  // the caller was interrupted or killed
    int error = 0;
    if (call.data.nr == SYS_connect) {
        error = see_connect(call);
    } else if (call.data.nr == SYS_execve || call.data.nr == SYS_execveat) {
        error = see_exec(call);
    } else {
        prepare_rename(call);
    }
    seccomp_notif_resp answer{.id = call.id, .error = -error};
    if (error == 0) answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ::ioctl(fd(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void Witness::prepare_rename(const seccomp_notif& call) const {
    const bool relative = call.data.nr == SYS_renameat || call.data.nr == SYS_renameat2;
    const auto named = read_string(call, call.data.args[relative ? 1 : 0], PATH_MAX);
    if (!named || named->empty()) return;
    make_folder_movable(as_seen_by(call, relative ? static_cast<int>(call.data.args[0]) : AT_FDCWD, *named), started_);
}

int Witness::see_exec(const seccomp_notif& call) {
    std::string path = plan_.executable;
    std::string arguments;
    // The first exec is of the command, by cordon's own code, whose memory init may not be able to read.
    if (!std::exchange(seen_command_, true)) {
        for (const std::string& argument : plan_.command) arguments += argument + '\0';
    } else {
        const bool relative = call.data.nr == SYS_execveat;
        const auto named = read_string(call, call.data.args[relative ? 1 : 0], PATH_MAX);
        if (!named) {
            report(SightingKind::exec_refused, std::string("(unreadable)") + '\0');
            return EACCES;
        }
        path = as_seen_by(call, relative ? static_cast<int>(call.data.args[0]) : AT_FDCWD, *named);
        arguments = read_arguments(call, call.data.args[relative ? 2 : 1]);
    }

    const Fd program(::open(path.c_str(), O_PATH | O_CLOEXEC));
    // A shell tries every folder on its PATH, so what is no program is no news. Failing it here keeps a path that leads
    // somewhere only for the caller from running unrecorded.
    if (!program) return errno;
    struct stat status{};
    if (::fstat(program.get(), &status) != 0 || !S_ISREG(status.st_mode) || (status.st_mode & 0111) == 0) return EACCES;
    const auto refused = first_refused(program);
    if (refused) return report(SightingKind::exec_refused, *refused + '\0' + arguments);
    return report(SightingKind::exec_allowed, real_path_of(program) + '\0' + arguments);
}

std::optional<std::string> Witness::first_refused(const Fd& program) const {
    struct statvfs mount{};
    const std::string name = real_path_of(program);

    if (::fstatvfs(program.get(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0 || !is_listed(name)) return name;
    if (plan_.programs.paths.front() == "/") return std::nullopt;

    const auto loader = plan_.mounts.find(name);
    if (loader != plan_.mounts.end() && loader->second.kind == Mount::Kind::loader) return name;
    const Fd file(::open(path_of_descriptor(program.get()).c_str(), O_RDONLY | O_CLOEXEC));
    const auto interpreters = script_interpreters(file.get());
    const Fd interpreter(interpreters.empty() ? -1 : ::open(interpreters.front().c_str(), O_PATH | O_CLOEXEC));
    if (interpreter && !is_listed(real_path_of(interpreter))) return real_path_of(interpreter);
    return std::nullopt;
}

bool Witness::is_listed(const std::string& real) const {
    for (std::string at = real; at.starts_with('/'); at = parent_of(at)) {
        if (allowed_.contains(at)) return true;
        if (at == "/") break;
    }
    return false;
}

int Witness::see_connect(const seccomp_notif& call) const {
    sockaddr_in6 address{};
    const std::size_t size = std::min<std::size_t>(static_cast<socklen_t>(call.data.args[2]), sizeof address);
    if (read_memory(call, call.data.args[1], &address, size) < 0) {
        report(SightingKind::connect, "(unreadable)");
        return EACCES;
    }
    in_addr ipv4{};
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address.sin6_family == AF_INET) {
        std::memcpy(&ipv4, &address.sin6_flowinfo, sizeof ipv4);  // where sockaddr_in has its address
    } else if (address.sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address.sin6_addr)) {
        std::memcpy(&ipv4, &address.sin6_addr.s6_addr[12], sizeof ipv4);
    } else if (address.sin6_family == AF_INET6 && !IN6_IS_ADDR_LOOPBACK(&address.sin6_addr) &&
               !IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr)) {
        ::inet_ntop(AF_INET6, &address.sin6_addr, text.data(), text.size());
    }
    if (ipv4.s_addr != INADDR_ANY && ntohl(ipv4.s_addr) >> 24 != IN_LOOPBACKNET) {
        ::inet_ntop(AF_INET, &ipv4, text.data(), text.size());
    }
    return text.front() == '\0' ? 0 : report(SightingKind::connect, text.data(), ntohs(address.sin6_port));
}

int Witness::report(SightingKind kind, std::string_view text, std::uint16_t port) const {
    proxy::Sighting sighting{.kind = kind, .port = port};
    const std::size_t size = offsetof(proxy::Sighting, text) + text.copy(sighting.text.data(), sighting.text.size());
    // This waits while the proxy is behind, which slows a flood down to the pace of the log.
    return TEMP_FAILURE_RETRY(::send(sightings_, &sighting, size, MSG_NOSIGNAL)) < 0 ? EACCES : 0;
}

}  // namespace cordon::supervisor
