#pragma once

#include <string>

#include "base/process.hpp"
#include "proxy/capture/messages.hpp"
#include "sandbox/init/messages.hpp"
#include "sandbox/linux/cgroup.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

using ChannelToProxy = proxy::ChannelToInit::OtherEnd;

struct InitSetup {
    const SandboxPlan& plan;
    const policy::Policy& policy;
    std::string storage;  // a folder on disk, or empty to keep scratch space in memory
    Streams streams;      // each stream that is -1 gets the sandbox's own terminal
    const CgroupEntrance& cgroup;
    const ChannelToSupervisor& supervisor;
    const ChannelToProxy& proxy;

    [[nodiscard]] bool has_terminal() const { return streams.in < 0; }
};

// Returns the clone flags for init. Later, init makes the network namespace and the agent's process the cgroup one.
std::uint64_t namespaces_for(const Caller& caller);

// The whole life of the sandbox's pid 1: it builds the sandbox, gives up its privilege, and runs the agent.
int run_init(const InitSetup& setup) noexcept;

}  // namespace cordon::sandbox
