#pragma once

#include "base/environment.hpp"
#include "policy/policy.hpp"

namespace cordon::policy {

// Throws if parts of the policy's network contradict each other, or would get around one of cordon's own routes.
void refuse_network_conflicts(const Policy& policy, const Environment& environment);

}  // namespace cordon::policy
