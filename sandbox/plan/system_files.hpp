#pragma once

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Adds /usr, the harmless parts of /etc, the files made for the run, and the scratch folders.
void plan_system(SandboxPlan& plan);
// Adds the further parts of /etc that compilers and runtimes such as Java read.
void plan_toolchain_settings(SandboxPlan& plan);

}  // namespace cordon::sandbox
