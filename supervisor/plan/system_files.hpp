#pragma once

#include "supervisor/plan/plan.hpp"

namespace cordon::supervisor {

// Adds /usr, the harmless parts of /etc, the files made for the run, and the scratch folders.
void plan_system(SandboxPlan& plan);

}  // namespace cordon::supervisor
