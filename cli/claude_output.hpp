#pragma once

#include <optional>
#include <string>

#include "supervisor/ending.hpp"

namespace cordon::cli {

// The schema on one line. Throws, naming `file`, if it is not one.
std::string checked_schema(const std::string& text, const std::string& file);

// Reads Claude Code's stream-json to its end: progress goes to standard error, and the answer to standard output.
// With a schema, the answer must fit it, and also goes to `result`.
supervisor::Ending read_claude_output(int output, int result, const std::optional<std::string>& schema, bool quiet);

}  // namespace cordon::cli
