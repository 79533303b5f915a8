#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Completes plan.environment, which starts with only the toolchains' variables.
void plan_environment(SandboxPlan& plan, const PlanRequest& request);

// The caller's PATH, less the entries that depend on the current folder.
std::string search_path_of(const Environment& environment);
// The PATH for the git that cordon runs outside the sandbox. It lacks the folders that the checkout controls, such as
// node_modules/.bin.
std::string path_to_trusted_git(const Environment& environment, const std::string& workspace);

}  // namespace cordon::sandbox
