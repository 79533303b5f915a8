#pragma once

#include <optional>
#include <string>

#include "supervisor/run.hpp"

namespace cordon::cli {

// The schema on one line. Throws, naming `file`, if it is not one.
std::string checked_schema(const std::string& text, const std::string& file);

struct Showing {
    std::optional<std::string> schema;
    bool quiet = false;
    bool on_terminal = false;
};

// Reads Claude Code's stream-json to its end: progress goes to standard error, and the answer to standard output.
// With a schema, the answer must fit it, and also goes to result.json.
supervisor::Ending read_claude_output(const supervisor::Reading& reading, const Showing& showing);

}  // namespace cordon::cli
