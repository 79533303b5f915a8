#include "sandbox/init/init.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/error.hpp"
#include "proxy/capture/listeners.hpp"
#include "sandbox/init/agent.hpp"
#include "sandbox/init/main_loop.hpp"
#include "sandbox/init/root.hpp"
#include "sandbox/init/streams.hpp"
#include "sandbox/linux/child.hpp"
#include "sandbox/linux/network.hpp"
#include "sandbox/linux/seccomp.hpp"

namespace cordon::sandbox {
namespace {

void leave_the_host(const InitSetup& setup) {
    die_with_parent();
    const auto [in, out, err] = setup.streams;
    std::vector<int> kept{setup.supervisor.fd(), setup.proxy.fd(), in, out, err};
    for (const Fd& entrance : setup.cgroup.fds) kept.push_back(entrance.get());
    close_all_but(kept);
    check(::setsid(), "cannot leave the caller's session");
    if (!setup.plan.caller.privileged) map_own_ids(setup.plan.caller.ids, setup.plan.agent);
    constexpr std::string_view name = "cordon";
    check(::sethostname(name.data(), name.size()), "cannot name the sandbox");
}

// The listeners are inside the sandbox's network and the proxy serves them from outside, so they are the only way out.
proxy::ChannelForSockets build_network(const InitSetup& setup) {
    proxy::Listeners listeners{.published = proxy::open_published_ports(setup.policy)};
    enter_new_network(proxy::capture_address, proxy::capture_prefix_length);
    listeners.sockets = proxy::open_listeners(setup.policy);
    Fd own_end;
    if (!listeners.published.empty()) std::tie(own_end, listeners.inner_sockets) = make_packet_sockets();
    setup.proxy.send(std::move(listeners));
    return proxy::ChannelForSockets(std::move(own_end));
}

void give_up_privilege(const SandboxPlan& plan) {
    drop_privilege(plan.caller.privileged ? std::optional(plan.agent) : std::nullopt);
    die_with_parent();
    hide_memory();
}

// The proxy sends its certificate only after confining itself, so the agent never starts beside an unconfined proxy.
BrowserTrust install_trust(const InitSetup& setup, Fd bundle, Fd keystore) {
    auto trust = setup.proxy.expect<proxy::Trust>("the proxy");
    write_all(bundle.get(), trust.pem, ca_bundle);
    write_all(keystore.get(), trust.java_keystore, java_keystore);
    return {setup.plan.caller.home, std::move(trust.nss_database)};
}

void report_ready(const InitSetup& setup, RootHandles& root, Fd terminal, const Fd& clues) {
    SandboxHandles handles{.proc = open_file("/proc", O_RDONLY | O_DIRECTORY),
                           .storage = std::move(root.storage),
                           .output = open_file(output_folder, O_RDONLY | O_DIRECTORY),
                           .terminal = std::move(terminal),
                           .layers = root.layers,
                           .clues = duplicate(clues.get()),
                           .notes = root.notes};
    if (setup.plan.makes_patch()) handles.workspace = open_file(setup.plan.workspace, O_RDONLY | O_DIRECTORY);
    if (!setup.supervisor.send(std::move(handles))) fail("the supervisor is gone");
    if (setup.has_terminal()) setup.supervisor.expect<TerminalReady>("the supervisor");
}

// Init keeps the agent's terminal open. Otherwise the supervisor would see a hang-up as soon as the agent closed it,
// although the agent can open it again.
void close_agents_streams(const InitSetup& setup) {
    const int first = setup.has_terminal() ? STDOUT_FILENO : STDIN_FILENO;
    check(::close_range(first, STDERR_FILENO, 0), "cannot let go of the agent's streams");
}

// The order matters: the first steps need the capabilities that the later ones give up. The agent's exec waits in its
// seccomp filter until the main loop answers, so if any step throws, the command never starts.
int build_and_run(const InitSetup& setup) {
    leave_the_host(setup);
    const proxy::ChannelForSockets for_sockets = build_network(setup);
    const Fd terminals = make_terminals();
    Fd terminal = take_streams(setup.streams, terminals, setup.plan.agent);
    RootHandles root = build_root(setup.plan, setup.storage, terminals);
    const Fd children = watch_children();
    Agent agent = start_agent(setup);
    give_up_privilege(setup.plan);
    BrowserTrust browser_trust = install_trust(setup, std::move(root.ca_bundle), std::move(root.java_keystore));
    Fd clues = make_memory_file();
    report_ready(setup, root, std::move(terminal), clues);
    close_agents_streams(setup);
    load_init_filter();

    CallMonitor monitor(std::move(agent.watched_calls), setup.proxy, setup.plan, proxy::CapturedPorts(setup.policy),
                        std::move(root.rename_log), Clues(std::move(clues)), std::move(browser_trust));
    return run_main_loop({agent.pid, setup.has_terminal(), children.get(), monitor, setup.supervisor, for_sockets});
}

}  // namespace

std::uint64_t namespaces_for(const Caller& caller) {
    return CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | (caller.privileged ? 0 : CLONE_NEWUSER);
}

int run_init(const InitSetup& setup) noexcept {
    try {
        setup.supervisor.send(AgentExited{build_and_run(setup)});
        // Closing this early lets the proxy finish while the kernel takes the sandbox down.
        ::close(setup.proxy.fd());
        return 0;
    } catch (const std::exception& error) {
        setup.supervisor.send(Failure::from(error));
        return 1;
    }
}

}  // namespace cordon::sandbox
