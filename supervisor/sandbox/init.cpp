#include "supervisor/sandbox/init.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "proxy/proxy.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/network.hpp"
#include "supervisor/kernel/seccomp.hpp"
#include "supervisor/sandbox/agent.hpp"
#include "supervisor/sandbox/attend.hpp"
#include "supervisor/sandbox/root.hpp"
#include "supervisor/sandbox/streams.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::array handle_fields{&SandboxHandles::proc, &SandboxHandles::storage, &SandboxHandles::output,
                                   &SandboxHandles::workspace, &SandboxHandles::terminal};

void leave_the_host(const InitSetup& setup) {
    die_with_parent();
    const auto [in, out, err] = setup.streams;
    close_all_but({setup.supervisor.fd(), setup.proxy.fd(), in, out, err});
    check(::setsid(), "cannot leave the caller's session");
    if (!setup.plan.caller.privileged) map_own_ids(setup.plan.caller.ids, setup.plan.agent);
    constexpr std::string_view name = "cordon";
    check(::sethostname(name.data(), name.size()), "cannot name the sandbox");
}

// This also proves that the proxy is up and confined.
void install_trust(const Channel& proxy, Fd bundle, Fd keystore) {
    const Message trust = proxy.expect(Say::trust, "the proxy");
    write_all(bundle.get(), trust.text.substr(0, trust.number), ca_bundle);
    write_all(keystore.get(), trust.text.substr(trust.number), java_keystore);
}

void hand_over(const InitSetup& setup, RootHandles root, Fd terminal) {
    SandboxHandles handles{.proc = open_file("/proc", O_RDONLY | O_DIRECTORY),
                           .storage = std::move(root.storage),
                           .output = open_file(output_folder, O_RDONLY | O_DIRECTORY),
                           .terminal = std::move(terminal)};
    if (setup.plan.makes_patch()) handles.workspace = open_file(setup.plan.workspace, O_RDONLY | O_DIRECTORY);
    handles.send(setup.supervisor);
    // The supervisor answers once the terminal has its size and settings.
    if (handles.terminal) setup.supervisor.expect(Say::ready, "the supervisor");
}

struct Confined {
    pid_t agent;
    Fd notifications;
    Fd rename_log;
};

// The order matters: mounting needs the capabilities that the last steps give up.
Confined confine(const InitSetup& setup) {
    const SandboxPlan& plan = setup.plan;
    const Fd terminals = make_terminals();
    Fd terminal = take_streams(setup.streams, terminals, plan.agent);
    AgentProcess agent(setup);
    RootHandles root = build_root(plan, setup.storage, terminals);
    auto [network, notifications] = agent.let_into_root();
    join_network(network);
    setup.proxy.send(Say::listeners, 0, {}, numbers_of(proxy::open_listeners(setup.policy)));
    drop_privilege(plan.caller.privileged ? std::optional(plan.agent) : std::nullopt);
    die_with_parent();
    hide_memory();
    install_trust(setup.proxy, std::move(root.ca_bundle), std::move(root.java_keystore));
    Fd rename_log = std::move(root.rename_log);
    hand_over(setup, std::move(root), std::move(terminal));
    // A terminal that nobody holds reads as ended, yet the agent can open it again through /dev/tty.
    const int first = setup.has_terminal() ? STDOUT_FILENO : STDIN_FILENO;
    check(::close_range(first, STDERR_FILENO, 0), "cannot let go of the agent's streams");
    load_init_filter();
    return {agent.pid(), std::move(notifications), std::move(rename_log)};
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
        leave_the_host(setup);
        const Fd children = watch_children();
        auto [agent, notifications, rename_log] = confine(setup);
        Witness witness(std::move(notifications), setup.proxy.fd(), setup.plan, std::move(rename_log));
        const int status = attend({agent, setup.has_terminal(), children.get(), witness, setup.supervisor});
        setup.supervisor.send(Say::exited, status);
        ::close(setup.proxy.fd());
        return 0;
    } catch (const std::exception& error) {
        setup.supervisor.send_failure(error);
        return 1;
    }
}

}  // namespace cordon::supervisor
