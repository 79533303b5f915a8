#include "supervisor/kernel/child.hpp"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"

namespace cordon::supervisor {
namespace {

// An exception must never unwind into the parent's code.
[[noreturn]] void live_as_child(const std::function<int()>& body) noexcept {
    ::_exit(body());
}

}  // namespace

Child::Child(const std::function<int()>& body) : pid_(check(::fork(), "cannot start a process")) {
    if (pid_ == 0) live_as_child(body);
}

Child::Child(std::uint64_t namespaces, int cgroup, const std::function<int()>& body) {
    clone_args arguments{.flags = namespaces, .exit_signal = SIGCHLD};
    if (cgroup >= 0) {
        arguments.flags |= CLONE_INTO_CGROUP;
        arguments.cgroup = static_cast<unsigned>(cgroup);
    }
    pid_ = static_cast<pid_t>(check(::syscall(SYS_clone3, &arguments, sizeof arguments), "cannot make namespaces"));
    if (pid_ == 0) live_as_child(body);
}

Child::~Child() {
    kill();
    wait();
}

void Child::kill() const {
    if (pid_ != 0) ::kill(pid_, SIGKILL);
}

int Child::wait() {
    if (pid_ != 0) status_ = wait_for(std::exchange(pid_, 0));
    return status_;
}

void Child::leave() {
    static struct Leavers {
        std::vector<pid_t> pids;
        ~Leavers() {
            for (const pid_t pid : pids) ::waitpid(pid, nullptr, 0);
        }
    } leavers;
    if (pid_ != 0) leavers.pids.push_back(std::exchange(pid_, 0));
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

}  // namespace cordon::supervisor
