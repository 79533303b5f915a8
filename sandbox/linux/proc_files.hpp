#pragma once

#include <fcntl.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::sandbox {

// A small file in /proc or /sys. Empty if it is missing, as it is once its process has gone.
std::string read_kernel_file(const std::string& path, int folder = AT_FDCWD);
// The number that follows `label` and any blanks, or 0.
std::uint64_t number_after(std::string_view text, std::string_view label);
// The names in a folder, without "." and "..". Empty if it cannot be read.
std::vector<std::string> names_in(int folder, const std::string& path = ".");

}  // namespace cordon::sandbox
