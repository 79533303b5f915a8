#pragma once

#include <sys/types.h>

#include "sandbox/init/init.hpp"

namespace cordon::sandbox {

struct Agent {
    pid_t pid = 0;
    Fd watched_calls;  // the notification descriptor of its seccomp filter
};

// Forks the process that becomes the agent, and returns once it has confined itself. Its exec then waits until init
// answers the seccomp notification. Call this in the finished root, with the agent's standard streams in place.
Agent start_agent(const InitSetup& setup);

}  // namespace cordon::sandbox
