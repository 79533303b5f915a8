#pragma once

namespace cordon::agents {

// An MCP server on the standard streams, with which a model reads diffs, history and blame without a shell.
// It returns at the end of its input.
void serve_git_tools();

}  // namespace cordon::agents
