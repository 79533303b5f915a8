#include "sandbox/init/call_monitor.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "proxy/capture/listeners.hpp"
#include "sandbox/init/call_arguments.hpp"
#include "sandbox/init/turn_connection.hpp"
#include "sandbox/linux/child.hpp"
#include "sandbox/plan/programs.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::size_t longest_reported_command = 4092;

// Reads as much of argv as fits in a report. Each argument ends in a zero byte.
std::string read_arguments(const seccomp_notif& call, std::uint64_t address) {
    std::array<std::uint64_t, 64> pointers{};
    read_memory(call, address, pointers.data(), sizeof pointers);
    std::string text;
    for (const std::uint64_t pointer : pointers) {
        if (pointer == 0 || text.size() > longest_reported_command) break;
        text += read_string(call, pointer, 1024).value_or("") + '\0';
    }
    return text;
}

proxy::ExecAttempt exec_attempt(bool allowed, const std::string& program, std::string_view arguments) {
    proxy::ExecAttempt attempt{allowed, program.substr(0, longest_reported_command)};
    arguments = arguments.substr(0, longest_reported_command - attempt.program.size());
    if (arguments.empty()) return attempt;
    if (arguments.ends_with('\0')) arguments.remove_suffix(1);
    for (const std::string_view argument : split(arguments, '\0')) attempt.arguments.emplace_back(argument);
    return attempt;
}

}  // namespace

CallMonitor::CallMonitor(Fd notifications, const ChannelToProxy& proxy, const SandboxPlan& plan,
                         proxy::CapturedPorts ports, Fd rename_log, Clues clues, BrowserTrust browser_trust)
    : notifications_(std::move(notifications)),
      proxy_(proxy),
      plan_(plan),
      ports_(std::move(ports)),
      allowed_(plan.programs),
      overlay_calls_(std::move(rename_log)),
      clues_(std::move(clues)),
      browser_trust_(std::move(browser_trust)) {
    // This is SECCOMP_IOCTL_NOTIF_SET_FLAGS with SYNC_WAKE_UP. It is only a speed-up, and fails before Linux 6.6.
    ::ioctl(fd(), SECCOMP_IOW(4, __u64), 1UL);
}

void CallMonitor::handle_one() {
    seccomp_notif call{};
    if (::ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;  // the caller was interrupted or killed
    int error = 0;
    bool is_done = false;
    if (call.data.nr == SYS_connect) {
        const auto result = on_connect(call);
        is_done = result.has_value();
        error = result.value_or(0);
    } else if (call.data.nr == SYS_execve || call.data.nr == SYS_execveat) {
        error = on_exec(call);
    } else if (!clues_.note_look_up(call)) {
        is_done = overlay_calls_.handle(call);
    }
    seccomp_notif_resp answer{.id = call.id, .error = -error};
    if (error == 0 && !is_done) answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ::ioctl(fd(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

int CallMonitor::on_exec(const seccomp_notif& call) {
    std::string path = plan_.executable;
    std::string arguments;
    // The first exec is cordon's own, of the planned command. Init may not be able to read that process's memory.
    if (!std::exchange(seen_command_, true)) {
        for (const std::string& argument : plan_.command) arguments += argument + '\0';
    } else {
        const bool relative = call.data.nr == SYS_execveat;
        const auto named = read_path(call, relative ? 1 : 0, relative);
        if (!named) {
            report(exec_attempt(false, "(unreadable)", ""));
            return EACCES;
        }
        path = *named;
        arguments = read_arguments(call, call.data.args[relative ? 2 : 1]);
    }
    return on_program(call, path, arguments, 0);
}

int CallMonitor::on_program(const seccomp_notif& call, const std::string& path, const std::string& arguments,
                            int depth) {
    constexpr int most_interpreters = 5;  // the kernel follows no more
    const Fd program(::open(path.c_str(), O_PATH | O_CLOEXEC));
    // A shell tries every folder on its PATH, so a path that is not a program is not recorded. The call is failed here
    // rather than by the kernel, in case the path resolves to a program only for the calling process.
    if (!program) {
        const int error = errno;
        if (error == ENOENT) clues_.note_missing(path);
        return error;
    }
    struct stat status{};
    if (::fstat(program.get(), &status) != 0 || !S_ISREG(status.st_mode) || (status.st_mode & 0111) == 0) return EACCES;

    const std::string real = real_path_of(program);
    std::vector<std::string> called{arguments.c_str()};
    if (!path.ends_with("/exe") && parent_of(path) != as_seen_by(call, AT_FDCWD, "/proc/self/fd"))
        called.insert(called.begin(), path);
    struct statvfs system{};
    const auto mount = plan_.mounts.find(real);
    const bool is_disarmed = ::fstatvfs(program.get(), &system) != 0 || (system.f_flag & ST_NOEXEC) != 0 ||
                             (mount != plan_.mounts.end() && mount->second.kind == Mount::Kind::loader);
    if (const auto refused = is_disarmed ? real : allowed_.refusal(real, status, called)) {
        report(exec_attempt(false, *refused, arguments));
        return EACCES;
    }

    const Fd file(::open(path_of_descriptor(program.get()).c_str(), O_RDONLY | O_CLOEXEC));
    const auto interpreters = script_interpreters(file.get());
    if (!interpreters.empty()) {
        if (depth == most_interpreters) return ELOOP;
        const std::string& name = interpreters.front();
        // The script runs only if its interpreter does, so the interpreter is checked and recorded first.
        const int error = on_program(call, as_seen_by(call, AT_FDCWD, name), name + '\0' + real + '\0', depth + 1);
        if (error != 0) return error;
    }
    clues_.note_program(real, arguments);
    if (is_chromium(real)) browser_trust_.install_once();
    return report(exec_attempt(true, real, arguments));
}

std::optional<int> CallMonitor::on_connect(const seccomp_notif& call) const {
    sockaddr_in6 address{};
    const std::size_t size = std::min<std::size_t>(static_cast<socklen_t>(call.data.args[2]), sizeof address);
    if (read_memory(call, call.data.args[1], &address, size) < 0) {
        report(proxy::ConnectAttempt{"(unreadable)"});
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
    if (text.front() == '\0') return std::nullopt;
    if (const int error = report(proxy::ConnectAttempt{text.data(), ntohs(address.sin6_port)})) return error;

    const std::uint16_t listener = ports_.listener_for(ntohs(address.sin6_port));
    if (listener == 0 || text.data() == proxy::capture_address) return std::nullopt;
    address.sin6_port = htons(listener);  // sockaddr_in has its port in the same place
    return turn_connection(call, reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size));
}

int CallMonitor::report(const proxy::FromInit& attempt) const {
    // This waits while the proxy is behind, which slows a flood down to the pace of the log.
    return proxy_.send(attempt) ? 0 : EACCES;
}

}  // namespace cordon::sandbox
