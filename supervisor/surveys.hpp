#pragma once

#include <optional>
#include <string>

#include "supervisor/plan/plan.hpp"
#include "supervisor/worker.hpp"

namespace cordon::supervisor {

std::optional<std::string> read_origin_url(const std::string& workspace, const Caller& caller);

// Searches each checkout of the plan for credentials. Call it in a worker.
Strings survey_checkouts(const SandboxPlan& plan, const policy::Policy& policy);

// Adds the worker's result to the plan: each checkout's masks, and the git folders outside it that it needs.
// Returns the workspace's listing, for making and applying a patch.
std::string add_survey(SandboxPlan& plan, Strings findings);

}  // namespace cordon::supervisor
