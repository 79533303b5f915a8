#pragma once

#include <string_view>

namespace cordon {

// One inert line on standard error, after "cordon: ".
void say(std::string_view text);
// Text that is already inert, as it is. A closed stream is no reason to change the exit status.
void write_to_standard_error(std::string_view text);
// What a command was asked for, on standard output. Throws if it cannot be written.
void print_result(std::string_view text);

}  // namespace cordon
