#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Completes plan.environment, which starts with only the toolchains' variables.
void plan_environment(SandboxPlan& plan, const PlanRequest& request);

// The caller's PATH, less the entries that depend on the current folder.
std::string search_path_of(const Environment& environment);

}  // namespace cordon::sandbox
