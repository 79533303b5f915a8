#pragma once

#include <sys/types.h>

#include "sandbox/init/call_monitor.hpp"
#include "sandbox/init/messages.hpp"

namespace cordon::sandbox {

// Returns a descriptor that is readable when a child has ended or stopped. Call it before forking any child.
Fd watch_children();

struct RunningAgent {
    pid_t agent;
    bool has_terminal;
    int children;  // from watch_children()
    CallMonitor& monitor;
    const ChannelToSupervisor& supervisor;
    const proxy::ChannelForSockets& for_sockets;  // closed unless a port is published
};

// Init's work once it is confined: answers the agent's watched calls, reaps, and passes signals on.
// Returns the agent's wait status when no other process of the sandbox is left.
int run_main_loop(const RunningAgent& run);

}  // namespace cordon::sandbox
