#include "cli/say.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon::cli {

void say(std::string_view text) {
    write_to_standard_error("cordon: " + printable(text) + "\n");
}

void write_to_standard_error(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_result(std::string_view text) {
    write_all(STDOUT_FILENO, text, "standard output");
}

}  // namespace cordon::cli
