#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// An overlay does not show what is mounted below it, as a container's volumes are. This replaces each tool's folder
// that has such a mount with its parts.
void split_tools_at_mount_points(SandboxPlan& plan);

}  // namespace cordon::sandbox
