#include "sandbox/init/agent.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"
#include "sandbox/linux/cgroup.hpp"
#include "sandbox/linux/cgroup_view.hpp"
#include "sandbox/linux/child.hpp"
#include "sandbox/linux/landlock.hpp"
#include "sandbox/linux/seccomp.hpp"

namespace cordon::sandbox {
namespace {

void lower_limit(int resource, rlim_t value) {
    rlimit limit{};
    check(::getrlimit(resource, &limit), "cannot read a resource limit");
    limit.rlim_cur = limit.rlim_max = std::min(value, limit.rlim_max);
    check(::setrlimit(resource, &limit), "cannot set a resource limit");
}

// The supervisor enforces the policy's limits by polling. These rlimits are set a little higher, and only bound what
// the agent can do between two polls.
void apply_limits(const policy::Limits& limits, const CgroupEntrance& cgroup) {
    cgroup.join();
    check(::unshare(CLONE_NEWCGROUP), "cannot make a cgroup namespace");
    // A limit of 1, unlike 0, also stops a core dump from being piped to a handler on the host.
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

using ChannelFromAgent = Channel<NoMessage, std::variant<Fd>>;

// The order matters: the first steps need the capabilities that drop_privilege gives up, and Landlock and seccomp need
// the no_new_privs that it sets. Returns the seccomp notification descriptor.
Fd confine_agent(const InitSetup& setup) {
    const SandboxPlan& plan = setup.plan;
    apply_limits(plan.limits, setup.cgroup);
    if (plan.has_system_view) mount_cgroup_view();
    start_like_a_job(setup.has_terminal());
    empty_bounding_set();
    drop_privilege(plan.caller.privileged ? std::optional(plan.agent) : std::nullopt);
    check(::chdir(plan.folder.c_str()), "the agent cannot enter {}", plan.folder);
    check(::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC), "cannot close inherited descriptors");
    // Init is outside this Landlock domain, so the agent can never trace it.
    allow_running_only(plan.programs.paths());
    return load_agent_filter({plan.programs.own_code, plan.has_writable_overlay(), plan.traces_files});
}

[[noreturn]] void become_agent(const InitSetup& setup, const ChannelFromAgent::OtherEnd& init) noexcept {
    try {
        const auto assignments = as_assignments(setup.plan.environment);
        init.send(confine_agent(setup));
        ::execve(setup.plan.executable.c_str(), exec_array(setup.plan.command).data(), exec_array(assignments).data());
        setup.supervisor.send(ExecFailed{errno});
    } catch (const std::exception& error) {
        setup.supervisor.send(Failure::from(error));
    }
    ::_exit(126);
}

}  // namespace

Agent start_agent(const InitSetup& setup) {
    auto [from_agent, to_init] = ChannelFromAgent::make_pair();
    const pid_t pid = fork_into(0, setup.cgroup.for_clone());
    if (pid == 0) become_agent(setup, to_init);
    to_init.release();
    return {pid, from_agent.expect<Fd>("the agent's process")};
}

}  // namespace cordon::sandbox
