#pragma once

namespace cordon::cli {

// Tells GitHub's runner to obey no "::command::" for the rest of this step. It is never told to resume, because it
// reads standard error ahead of standard output, and so would resume before the agent's last lines.
void stop_workflow_commands();

}  // namespace cordon::cli
