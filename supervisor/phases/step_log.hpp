#pragma once

#include <string>

#include "supervisor/job.hpp"

// The output of the set-up and the check. Call these in a worker.
namespace cordon::supervisor {

// Appends the output to the result file, with secrets masked. Of a very long one it keeps the start and the end. Unless
// it is quiet, it shows the latest line every few seconds.
Ending write_step_log(const AgentOutput& output, bool quiet);

// A log's last few lines as plain text, for a summary.
std::string last_lines_of(int log);

}  // namespace cordon::supervisor
