#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Adds /usr, the harmless parts of /etc, the files made for the run, and the scratch folders.
void plan_system(SandboxPlan& plan);
// Adds the further parts of /etc, /var and /sys that compilers and runtimes such as Java read.
void plan_system_view(SandboxPlan& plan);

}  // namespace cordon::sandbox
