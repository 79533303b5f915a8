#pragma once

#include "sandbox/linux/child.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/operator.hpp"
#include "supervisor/sandboxes/limits.hpp"
#include "supervisor/sandboxes/proxy_process.hpp"
#include "supervisor/streams/standard_streams.hpp"
#include "supervisor/streams/terminal.hpp"

namespace cordon::supervisor {

struct Watched {
    const sandbox::SandboxPlan& plan;
    sandbox::Child& init;
    const sandbox::ChannelToInit& to_init;
    const ProxyProcess& proxy;
    const Operator& person;
    StandardStreams& streams;
    LimitWatch& limits;
    std::optional<Terminal>& terminal;
    std::chrono::steady_clock::time_point time_limit;
};

Ending out_of_time(const policy::Limits& limits);

// The supervisor's loop while the agent runs. Returns when no process of the agent is left and its output is passed on.
Ending watch(const Watched& run);

}  // namespace cordon::supervisor
