#include "supervisor/sandbox/agent.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"
#include "supervisor/kernel/landlock.hpp"

namespace cordon::supervisor {
namespace {

void restore_default_signals() {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void become_agent(const SandboxPlan& plan, bool has_terminal, const Channel& supervisor) noexcept {
    try {
        // Landlock comes here rather than in init, so that the agent can never trace init.
        allow_running_only(plan.programs.paths);
        check(::chdir(plan.folder.c_str()), "the agent cannot enter {}", plan.folder);
        check(::setpgid(0, 0), "cannot give the agent a process group");
        if (has_terminal) {
            std::signal(SIGTTOU, SIG_IGN);
            check(::tcsetpgrp(STDIN_FILENO, ::getpid()), "cannot bring the agent to the foreground");
        }
        check(::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC), "cannot close inherited descriptors");
        restore_default_signals();
        const auto assignments = as_assignments(plan.environment);
        ::execve(plan.executable.c_str(), exec_array(plan.command).data(), exec_array(assignments).data());
        supervisor.send(Say::exec_failed, errno);
    } catch (const std::exception& error) {
        supervisor.send_failure(error);
    }
    ::_exit(126);
}

Fd watch_children() {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &children, nullptr);
    return Fd(check(::signalfd(-1, &children, SFD_CLOEXEC), "cannot watch for signals"));
}

// Returns the agent's wait status once it has ended.
std::optional<int> reap(pid_t agent, bool has_terminal, const Channel& supervisor) {
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG | __WALL | (has_terminal ? WUNTRACED : 0))) > 0;) {
        if (child != agent) continue;
        if (!WIFSTOPPED(status)) return status;
        // Nothing may go on working while the supervisor is suspended.
        ::kill(-1, SIGSTOP);
        supervisor.send(Say::stopped);
    }
    return std::nullopt;
}

void pass_on(int signal_number, pid_t agent) {
    if (signal_number == SIGSTOP || signal_number == SIGCONT) {
        ::kill(-1, signal_number);
    } else if (::kill(-agent, signal_number) != 0) {
        ::kill(agent, signal_number);  // it has left its group
    }
}

}  // namespace

int run_agent(const SandboxPlan& plan, bool has_terminal, Witness& witness, const Channel& supervisor) {
    const Fd children = watch_children();
    const pid_t agent = check(::fork(), "cannot start the agent");
    if (agent == 0) become_agent(plan, has_terminal, supervisor);
    ::close_range(STDIN_FILENO, STDERR_FILENO, 0);

    std::optional<int> status;
    while (!status) {
        std::array<pollfd, 3> waiting{{{witness.fd(), POLLIN}, {children.get(), POLLIN}, {supervisor.fd(), POLLIN}}};
        check(TEMP_FAILURE_RETRY(::poll(waiting.data(), waiting.size(), -1)), "init cannot wait");
        if (waiting[0].revents != 0) witness.handle_one();
        if (waiting[1].revents != 0) {
            signalfd_siginfo signal{};
            check(::read(children.get(), &signal, sizeof signal), "init cannot read a signal");
            status = reap(agent, has_terminal, supervisor);
        }
        if (waiting[2].revents != 0) pass_on(supervisor.expect(Say::signal, "the supervisor").number, agent);
    }
    ::kill(-1, SIGKILL);
    while (::waitpid(-1, nullptr, __WALL) > 0) {
    }
    return *status;
}

}  // namespace cordon::supervisor
