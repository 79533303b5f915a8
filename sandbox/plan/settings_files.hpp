#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Lists the package managers' settings files, and passes on the variables that choose a registry.
void plan_settings(SandboxPlan& plan, const Environment& environment, const std::string& search_path);

// Shows `text` at `path`, in place of whatever the host has there.
void show_settings(SandboxPlan& plan, const std::string& path, std::string text);

}  // namespace cordon::sandbox
