#pragma once

#include <string>

#include "sandbox/linux/idmap.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Whether the files at `path` must appear to belong to the agent. As root the agent has a uid of its own, yet must be
// able to use what the caller can.
bool needs_owner_mapping(const SandboxPlan& plan, const std::string& path, const Mount& mount);

// Mounts the plan's overlay for `path` at `target`. From the top, it has the upper layer "storage/NAME", the mount's
// layers, its masks, and the host's folder. Its other parts are made in the current folder, and their names start with
// `name`. Returns whether it had to change the files' owners, which leaves a stub of each in the upper layer.
bool mount_overlay(const SandboxPlan& plan, const std::string& path, const std::string& target, const std::string& name,
                   OwnerMapper& mapper);

}  // namespace cordon::sandbox
