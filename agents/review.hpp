#pragma once

#include <optional>
#include "agents/agent.hpp"
#include "agents/inside/inside.hpp"

namespace cordon::agents {

// Whether git can run in the sandbox, on a checkout.
bool can_read_history(const policy::Policy& policy);
// Where the change that the agent is told about comes from, if there is one. Throws if --base cannot work.
std::optional<ChangeRequest> change_to_review(const AgentOptions& options, const policy::Policy& policy);

}  // namespace cordon::agents
