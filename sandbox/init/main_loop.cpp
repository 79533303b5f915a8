#include "sandbox/init/main_loop.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <sys/socket.h>
#include "base/error.hpp"

namespace cordon::sandbox {
namespace {

// Returns the agent's wait status once it has ended.
std::optional<int> reap(const RunningAgent& run) {
    const int options = WNOHANG | __WALL | (run.has_terminal ? WUNTRACED : 0);
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, options)) > 0;) {
        if (child != run.agent) continue;
        if (!WIFSTOPPED(status)) return status;
        // The supervisor may now suspend itself and stop checking the limits, so every process is stopped.
        ::kill(-1, SIGSTOP);
        run.supervisor.send(AgentStopped{});
    }
    return std::nullopt;
}

bool send_sockets(const proxy::ChannelForSockets& proxy) {
    const auto make = [](int family) { return Fd(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); };
    return proxy.send(proxy::InnerSockets{make(AF_INET), make(AF_INET6)});
}

void pass_on(int signal_number, pid_t agent) {
    if (signal_number == SIGSTOP || signal_number == SIGCONT) {
        ::kill(-1, signal_number);
    } else if (::kill(-agent, signal_number) != 0) {
        ::kill(agent, signal_number);  // the agent has left its process group
    }
}

}  // namespace

Fd watch_children() {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &children, nullptr);
    return Fd(check(::signalfd(-1, &children, SFD_CLOEXEC), "cannot watch for signals"));
}

int run_main_loop(const RunningAgent& run) {
    std::array<pollfd, 4> waiting{{{run.monitor.fd(), POLLIN},
                                   {run.children, POLLIN},
                                   {run.supervisor.fd(), POLLIN},
                                   {run.for_sockets.fd(), POLLIN}}};
    auto& [calls, children, supervisor, sockets] = waiting;
    if (sockets.fd >= 0) send_sockets(run.for_sockets);
    std::optional<int> status;
    while (!status) {
        check(TEMP_FAILURE_RETRY(::poll(waiting.data(), waiting.size(), -1)), "init cannot wait");
        if ((calls.revents & POLLIN) != 0) run.monitor.handle_one();
        // A hang-up means that the last process under the agent's filter is exiting, so no more calls will come.
        if ((calls.revents & POLLHUP) != 0) calls.fd = -1;
        if (children.revents != 0) {
            signalfd_siginfo signal{};
            check(::read(run.children, &signal, sizeof signal), "init cannot read a signal");
            status = reap(run);
        }
        if (sockets.revents != 0 && !(run.for_sockets.receive() && send_sockets(run.for_sockets))) sockets.fd = -1;
        if (supervisor.revents != 0) pass_on(run.supervisor.expect<PassSignal>("the supervisor").number, run.agent);
    }
    ::kill(-1, SIGKILL);
    while (::waitpid(-1, nullptr, __WALL) > 0) {
    }
    return *status;
}

}  // namespace cordon::sandbox
