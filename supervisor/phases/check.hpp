#pragma once

#include "supervisor/phases/setup.hpp"

namespace cordon::supervisor {

// Runs the check in fresh sandboxes, which get the checkout, the set-up's layers and the patch, and nothing else of the
// agent's. It fills `result` as it goes, so that a cancelled run still tells what is known. `patch` is null if the
// patch is empty. Throws an Ending unless the check passes.
void run_check(const RunContext& run, const std::vector<workspace::LowerLayer>& set_up,
               const workspace::LaidPatch* patch, audit::CheckResult& result);

}  // namespace cordon::supervisor
