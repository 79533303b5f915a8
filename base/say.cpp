#include "base/say.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon {

void say(std::string_view text) {
    write_to_standard_error("cordon: " + printable(text) + "\n");
}

void write_to_standard_error(std::string_view text) {
    try {
        write_all(STDERR_FILENO, text, "standard error");
    } catch (const Error&) {
        // There is nowhere left to report it.
    }
}

void print_result(std::string_view text) {
    write_all(STDOUT_FILENO, text, "standard output");
}

}  // namespace cordon
