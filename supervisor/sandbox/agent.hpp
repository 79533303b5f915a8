#pragma once

#include "supervisor/kernel/channel.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/sandbox/witness.hpp"

namespace cordon::supervisor {

// Init's work once it is confined: starts the agent on init's standard streams, reaps, and passes signals on.
// Returns the agent's wait status when no other process of the sandbox is left.
int run_agent(const SandboxPlan& plan, bool has_terminal, Witness& witness, const Channel& supervisor);

}  // namespace cordon::supervisor
