#pragma once

#include "cli/commands.hpp"
#include "supervisor/run.hpp"

namespace cordon::cli {

// Runs the job, says how it went, and returns the exit status.
int launch(const policy::Policy& policy, const supervisor::Job& job, const RunArguments& arguments);

}  // namespace cordon::cli
