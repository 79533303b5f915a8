#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Lets npm and pip install for the run although /usr is read-only, and has sudo and apt say why they cannot.
void plan_installs(SandboxPlan& plan);

}  // namespace cordon::sandbox
