#pragma once

#include "supervisor/plan/plan.hpp"

namespace cordon::supervisor {

// Completes plan.environment, which starts with only the toolchains' variables.
void plan_environment(SandboxPlan& plan, const PlanRequest& request);

// The caller's PATH, less the entries that depend on the current folder.
std::string search_path_of(const Environment& environment);

}  // namespace cordon::supervisor
