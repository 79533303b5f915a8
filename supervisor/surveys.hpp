#pragma once

#include <optional>
#include <string>

#include "supervisor/plan/plan.hpp"

// Looks into checkouts, each time in a worker.
namespace cordon::supervisor {

std::optional<std::string> read_origin_url(const std::string& workspace, const Caller& caller);

// Adds to the plan each checkout's masks, and the git folders outside it that it needs.
// Returns the workspace's listing, for making and applying a patch.
std::string survey_checkouts(SandboxPlan& plan, const policy::Policy& policy);

}  // namespace cordon::supervisor
