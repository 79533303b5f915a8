#pragma once

#include <variant>

#include "supervisor/ending.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/limits.hpp"
#include "supervisor/proxy_process.hpp"
#include "supervisor/signals.hpp"
#include "supervisor/streams/relay.hpp"
#include "supervisor/streams/terminal.hpp"

namespace cordon::supervisor {

struct Watched {
    const SandboxPlan& plan;
    Child& init;
    const Channel& to_init;
    const ProxyProcess& proxy;
    const Signals& signals;
    const Channel* caller;  // under --sudo, the unprivileged cordon that started this one
    Relay& relay;
    LimitWatch& limits;
    std::optional<Terminal>& terminal;
    std::chrono::steady_clock::time_point time_limit;
};

Ending out_of_time(const policy::Limits& limits);

// The supervisor's loop while the agent runs. Returns when no process of the agent is left and its output is passed on.
Ending watch(const Watched& run);

// Whether the operator has cancelled, or died, since the watch ended.
std::optional<Ending> late_cancellation(const Signals& signals, const Channel* caller);

// Waits for a line from the caller's terminal. Gives the Ending instead if the operator cancels meanwhile.
std::variant<std::string, Ending> read_typed_line(const Signals& signals, const Channel* caller);

}  // namespace cordon::supervisor
