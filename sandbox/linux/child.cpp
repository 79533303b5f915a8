#include "sandbox/linux/child.hpp"

#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"

namespace cordon::sandbox {
namespace {

std::vector<pid_t> finished_children;

// An exception must never unwind into the parent's code.
[[noreturn]] void run_as_child(const std::function<int()>& body) noexcept {
    ::_exit(body());
}

}  // namespace

Child::Child(const std::function<int()>& body) : Child(0, body) {}

Child::Child(std::uint64_t namespaces, const std::function<int()>& body) : pid_(fork_into(namespaces, -1)) {
    if (pid_ == 0) run_as_child(body);
}

Child::~Child() {
    kill();
    wait();
}

void Child::kill() const {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    ::kill(-pid_, SIGKILL);
}

void Child::resume() const {
    if (pid_ != 0 && ::kill(-pid_, SIGCONT) != 0) ::kill(pid_, SIGCONT);
}

bool Child::wait_for_input(int fd, std::chrono::milliseconds timeout) const {
    constexpr std::chrono::milliseconds step(500);
    for (pollfd input{fd, POLLIN}; timeout.count() > 0; timeout -= step) {
        if (::poll(&input, 1, static_cast<int>(std::min(step, timeout).count())) > 0) return true;
        resume();
    }
    return false;
}

int Child::wait() {
    if (pid_ != 0) status_ = wait_for(std::exchange(pid_, 0));
    return status_;
}

void Child::reap_later() {
    std::erase_if(finished_children, [](pid_t pid) { return ::waitpid(pid, nullptr, WNOHANG) != 0; });
    if (pid_ != 0) finished_children.push_back(std::exchange(pid_, 0));
}

void reap_finished_children() {
    for (const pid_t pid : std::exchange(finished_children, {})) {
        for (int status = 0; ::waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status);) ::kill(pid, SIGKILL);
    }
}

pid_t fork_into(std::uint64_t namespaces, int cgroup) {
    clone_args arguments{.flags = namespaces, .exit_signal = SIGCHLD};
    if (cgroup >= 0) {
        arguments.flags |= CLONE_INTO_CGROUP;
        arguments.cgroup = static_cast<unsigned>(cgroup);
    }
    const auto child =
        static_cast<pid_t>(arguments.flags == 0 ? ::fork() : ::syscall(SYS_clone3, &arguments, sizeof arguments));
    check(child, "cannot {}", namespaces == 0 ? "start a process" : "make namespaces");
    return child;
}

void die_with_parent() {
    check(::prctl(PR_SET_PDEATHSIG, SIGKILL), "cannot tie a process to its parent");
}

void end_group_with_parent() {
    constexpr int spare_signal = SIGPWR;
    std::signal(spare_signal, [](int) { ::kill(0, SIGKILL); });
    sigset_t spare;
    sigemptyset(&spare);
    sigaddset(&spare, spare_signal);
    ::sigprocmask(SIG_UNBLOCK, &spare, nullptr);
    check(::prctl(PR_SET_PDEATHSIG, spare_signal), "cannot tie a process to its parent");
}

void close_all_but(std::vector<int> kept) {
    std::ranges::sort(kept);
    unsigned from = STDERR_FILENO + 1;
    for (const int fd : kept) {
        if (fd < static_cast<int>(from)) continue;
        const auto next = static_cast<unsigned>(fd);
        if (next > from) check(::close_range(from, next - 1, 0), "cannot close inherited descriptors");
        from = next + 1;
    }
    check(::close_range(from, ~0U, 0), "cannot close inherited descriptors");
}

std::string path_of_descriptor(int fd) {
    return fmt::format("/proc/self/fd/{}", fd);
}

}  // namespace cordon::sandbox
