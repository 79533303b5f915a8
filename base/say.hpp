#pragma once

#include <string_view>

namespace cordon {

// Prints "cordon: " and the text as one line on standard error, with control characters escaped.
void say(std::string_view text);
// Writes the text unescaped, so it must already be safe to show. A failure to write is ignored.
void write_to_standard_error(std::string_view text);
// Prints a command's result on standard output. Throws if it cannot be written.
void print_result(std::string_view text);

}  // namespace cordon
