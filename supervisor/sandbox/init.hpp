#pragma once

#include <string>

#include "base/process.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/plan/plan.hpp"

namespace cordon::supervisor {

struct InitSetup {
    const SandboxPlan& plan;
    const policy::Policy& policy;
    std::string storage;
    Streams streams;  // -1 for each that is to be the sandbox's own terminal
    const Channel& supervisor;
    const Channel& proxy;

    [[nodiscard]] bool has_terminal() const { return streams.in < 0; }
};

// What init hands to the supervisor before the agent starts.
struct SandboxHandles {
    Fd proc;
    Fd storage;
    Fd output;
    Fd workspace;  // only if it is writable
    Fd terminal;   // the master side, if the agent has a terminal

    void send(const Channel& channel) const;
    static SandboxHandles from(Message ready);
};

// The clone flags that init starts with. The agent's process makes the cgroup and network namespaces.
std::uint64_t namespaces_for(const Caller& caller);

// The whole life of the sandbox's pid 1: builds the sandbox, gives up its privilege, and runs the agent.
int run_init(const InitSetup& setup) noexcept;

}  // namespace cordon::supervisor
