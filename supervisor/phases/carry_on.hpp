#pragma once

#include "supervisor/phases/step.hpp"

// Brings back what an earlier run left, into the sandbox only.
namespace cordon::supervisor {

bool has_unapplied_edits(const EarlierRun& earlier, const RunIndex& index, const std::string& workspace);
bool has_unapplied_edits(const RunOrder& order);

// Adds the earlier run's home and ignored files. Throws an Ending if they would hide a file that git now tracks.
void bring_back_files(const RunContext& run, sandbox::SandboxPlan& draft);

// Adds its unapplied edits, checked by today's rules and merged with the checkout. Throws an Ending if they conflict.
void bring_back_edits(const RunContext& run, sandbox::SandboxPlan& plan, int starting_point);

}  // namespace cordon::supervisor
