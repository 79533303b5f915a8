#include "supervisor/sandbox/init.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>

#include "base/error.hpp"
#include "proxy/proxy.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/network.hpp"
#include "supervisor/kernel/seccomp.hpp"
#include "supervisor/sandbox/agent.hpp"
#include "supervisor/sandbox/root.hpp"
#include "supervisor/surveys.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::array handle_fields{&SandboxHandles::proc,      &SandboxHandles::storage,     &SandboxHandles::output,
                                   &SandboxHandles::workspace, &SandboxHandles::upper_layer, &SandboxHandles::terminal};

void leave_the_host(const InitSetup& setup) {
    die_with_parent();
    const auto [in, out, err] = setup.streams;
    close_all_but({setup.supervisor.fd(), setup.proxy.fd(), setup.survey.file, setup.survey.done, in, out, err});
    check(::setsid(), "cannot leave the caller's session");
    if (!setup.plan.caller.privileged) map_own_ids(setup.plan.caller.ids, setup.plan.agent);
    if (setup.cgroup) setup.cgroup->join();
    check(::unshare(CLONE_NEWCGROUP), "cannot make a cgroup namespace");
    constexpr std::string_view name = "cordon";
    check(::sethostname(name.data(), name.size()), "cannot name the sandbox");
}

Fd make_network(const InitSetup& setup) {
    Fd network = enter_new_network();
    setup.proxy.send(Say::listeners, 0, {}, numbers_of(proxy::open_listeners(setup.policy)));
    return network;
}

// This also proves that the proxy is up and confined.
void install_trust(const Channel& proxy, Fd bundle, Fd keystore) {
    const Message trust = proxy.expect(Say::trust, "the proxy");
    write_all(bundle.get(), trust.text.substr(0, trust.number), ca_bundle);
    write_all(keystore.get(), trust.text.substr(trust.number), java_keystore);
}

void lower_limit(int resource, rlim_t value) {
    rlimit limit{};
    check(::getrlimit(resource, &limit), "cannot read a resource limit");
    limit.rlim_cur = limit.rlim_max = std::min(value, limit.rlim_max);
    check(::setrlimit(resource, &limit), "cannot set a resource limit");
}

// These only bound what can happen between two of the supervisor's looks, so they lie above the policy's limits.
void apply_limits(const InitSetup& setup) {
    const policy::Limits& limits = setup.plan.limits;
    // Unlike 0, this value also stops a core dump from being piped to a handler on the host.
    lower_limit(RLIMIT_CORE, 1);
    lower_limit(RLIMIT_FSIZE, limits.disk + (1 << 20));
    if (!setup.cgroup) lower_limit(RLIMIT_NPROC, limits.processes + limits.processes / 8 + 8);
}

// Puts the agent's streams in place of the caller's. Returns the master side of its terminal, if it has one.
Fd take_streams(Streams streams) {
    Fd master;
    Fd terminal;
    if (streams.in < 0) {
        master = open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
        const int locked = 0;
        check(::ioctl(master.get(), TIOCSPTLCK, &locked), "cannot unlock the agent's terminal");
        terminal.reset(
            check(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY), "cannot open the agent's terminal"));
        check(::ioctl(terminal.get(), TIOCSCTTY, 0), "cannot give the agent its terminal");
    }
    const std::array sources{streams.in, streams.out, streams.err};
    for (int stream = 0; stream < 3; ++stream) {
        const int source = sources.at(stream);
        check(::dup2(source < 0 ? terminal.get() : source, stream), "cannot set up the agent's streams");
    }
    for (const int source : sources) ::close(source);
    return master;
}

void hand_over(const InitSetup& setup, RootHandles root) {
    SandboxHandles handles{.proc = open_file("/proc", O_RDONLY | O_DIRECTORY),
                           .storage = std::move(root.storage),
                           .output = open_file(output_folder, O_RDONLY | O_DIRECTORY),
                           .upper_layer = std::move(root.upper_layer),
                           .terminal = take_streams(setup.streams)};
    if (handles.upper_layer) handles.workspace = open_file(setup.plan.workspace, O_RDONLY | O_DIRECTORY);
    handles.send(setup.supervisor);
    // The supervisor answers once the terminal has its size and settings.
    if (handles.terminal) setup.supervisor.expect(Say::ready, "the supervisor");
}

// The order matters: mounting needs the capabilities that the last steps give up.
Fd confine(const InitSetup& setup) {
    SandboxPlan& plan = setup.plan;
    leave_the_host(setup);
    // The network takes as long to make as the root, so a second thread does it meanwhile.
    auto network = std::async(std::launch::async, make_network, std::cref(setup));
    RootHandles root = build_root(plan, setup.storage, [&] { add_survey(plan, setup.survey.read()); });
    join_network(network.get());
    apply_limits(setup);
    empty_bounding_set();
    drop_privilege(plan.caller.privileged ? std::optional(plan.agent) : std::nullopt);
    die_with_parent();
    hide_memory();
    Fd notifications =
        load_agent_filter({plan.programs.own_code, !plan.caller.privileged && plan.has_writable_overlay()});
    install_trust(setup.proxy, std::move(root.ca_bundle), std::move(root.java_keystore));
    hand_over(setup, std::move(root));
    return notifications;
}

}  // namespace

void SandboxHandles::send(const Channel& channel) const {
    int present = 0;
    std::vector<int> fds;
    for (std::size_t index = 0; index < handle_fields.size(); ++index) {
        if (const Fd& handle = this->*handle_fields.at(index)) {
            present |= 1 << index;
            fds.push_back(handle.get());
        }
    }
    if (!channel.send(Say::ready, present, {}, fds)) fail("the supervisor is gone");
}

SandboxHandles SandboxHandles::from(Message ready) {
    SandboxHandles handles;
    for (std::size_t index = 0, taken = 0; index < handle_fields.size(); ++index) {
        if ((ready.number >> index & 1) != 0) handles.*handle_fields.at(index) = std::move(ready.fds.at(taken++));
    }
    return handles;
}

std::uint64_t namespaces_for(const Caller& caller) {
    return CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | (caller.privileged ? 0 : CLONE_NEWUSER);
}

int run_init(const InitSetup& setup) noexcept {
    try {
        Witness witness(confine(setup), setup.proxy.fd(), setup.plan);
        const int status = run_agent(setup.plan, setup.streams.in < 0, witness, setup.supervisor);
        setup.supervisor.send(Say::exited, status);
        ::close(setup.proxy.fd());
        return 0;
    } catch (const std::exception& error) {
        setup.supervisor.send_failure(error);
        return 1;
    }
}

}  // namespace cordon::supervisor
