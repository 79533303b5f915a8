#include "supervisor/sandbox/agent.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"
#include "supervisor/kernel/cgroup.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/landlock.hpp"
#include "supervisor/kernel/network.hpp"
#include "supervisor/kernel/seccomp.hpp"

namespace cordon::supervisor {
namespace {

void lower_limit(int resource, rlim_t value) {
    rlimit limit{};
    check(::getrlimit(resource, &limit), "cannot read a resource limit");
    limit.rlim_cur = limit.rlim_max = std::min(value, limit.rlim_max);
    check(::setrlimit(resource, &limit), "cannot set a resource limit");
}

// The rlimits only bound what can happen between two of the supervisor's looks, so they lie above the policy's limits.
void apply_limits(const policy::Limits& limits, const CgroupEntrance& cgroup) {
    cgroup.join();
    check(::unshare(CLONE_NEWCGROUP), "cannot make a cgroup namespace");
    // Unlike 0, this value also stops a core dump from being piped to a handler on the host.
    lower_limit(RLIMIT_CORE, 1);
    lower_limit(RLIMIT_FSIZE, limits.disk + (1 << 20));
    if (cgroup.version == CgroupEntrance::none) lower_limit(RLIMIT_NPROC, limits.processes + limits.processes / 8 + 8);
}

void start_like_a_job(bool has_terminal) {
    check(::setpgid(0, 0), "cannot give the agent a process group");
    if (has_terminal) {
        std::signal(SIGTTOU, SIG_IGN);
        check(::tcsetpgrp(STDIN_FILENO, ::getpid()), "cannot bring the agent to the foreground");
    }
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

dev_t device_of_root() {
    struct stat status{};
    check(::stat("/", &status), "cannot look at the root");
    return status.st_dev;
}

// The order matters: the network needs the capabilities that the next steps give up, and Landlock needs the root.
void confine_agent(const InitSetup& setup, const CgroupEntrance& cgroup, dev_t hosts_root, const Channel& init) {
    const SandboxPlan& plan = setup.plan;
    apply_limits(plan.limits, cgroup);
    const Fd network = enter_new_network();
    start_like_a_job(setup.has_terminal());
    empty_bounding_set();
    drop_privilege(plan.caller.privileged ? std::optional(plan.agent) : std::nullopt);
    const Fd notifications = load_agent_filter({plan.programs.own_code, plan.has_writable_overlay()});
    init.send(Say::ready, 0, {}, {network.get(), notifications.get()});

    init.expect(Say::ready, "the sandbox's init");
    // Init's pivot_root moves every process of the namespace. Nothing may run on a kernel where it does not.
    if (device_of_root() == hosts_root) fail("the agent did not follow init into the sandbox's root");
    check(::chdir(plan.folder.c_str()), "the agent cannot enter {}", plan.folder);
    // Init is outside this domain, so the agent can never trace it.
    allow_running_only(plan.programs.paths());
    check(::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC), "cannot close inherited descriptors");
}

[[noreturn]] void become_agent(const InitSetup& setup, const CgroupEntrance& cgroup, dev_t hosts_root,
                               const Channel& init) noexcept {
    try {
        const auto assignments = as_assignments(setup.plan.environment);
        confine_agent(setup, cgroup, hosts_root, init);
        ::execve(setup.plan.executable.c_str(), exec_array(setup.plan.command).data(), exec_array(assignments).data());
        setup.supervisor.send(Say::exec_failed, errno);
    } catch (const std::exception& error) {
        setup.supervisor.send_failure(error);
    }
    ::_exit(126);
}

}  // namespace

AgentProcess::AgentProcess(const InitSetup& setup) {
    const dev_t hosts_root = device_of_root();
    Message given = setup.supervisor.expect(Say::cgroup, "the supervisor");
    const CgroupEntrance cgroup{static_cast<CgroupEntrance::Version>(given.number), std::move(given.fds)};
    pid_ = fork_into(0, cgroup.for_clone());
    if (pid_ == 0) become_agent(setup, cgroup, hosts_root, ends_.second);
    ends_.second.release();
}

AgentProcess::Made AgentProcess::let_into_root() {
    const Channel channel(ends_.first.release());
    channel.send(Say::ready);
    Message made = channel.expect(Say::ready, "the agent's process");
    return {std::move(made.fds.at(0)), std::move(made.fds.at(1))};
}

}  // namespace cordon::supervisor
