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
    Streams streams;      // -1 for each that is to be the sandbox's own terminal
    const CgroupEntrance& cgroup;
    const ChannelToSupervisor& supervisor;
    const ChannelToProxy& proxy;

    [[nodiscard]] bool has_terminal() const { return streams.in < 0; }
};

// The clone flags that init starts with. It makes the network namespace itself, and the agent the cgroup namespace.
std::uint64_t namespaces_for(const Caller& caller);

// The whole life of the sandbox's pid 1: it builds the sandbox, gives up its privilege, and runs the agent.
int run_init(const InitSetup& setup) noexcept;

}  // namespace cordon::sandbox
