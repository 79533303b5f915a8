#pragma once

#include <string_view>
#include <vector>

namespace cordon::policy {

// The parts of a variable's value that look like secrets: all of it, a URL's password, or the lines of a key.
// They point into `value`.
std::vector<std::string_view> secrets_in_variable(std::string_view name, std::string_view value);

}  // namespace cordon::policy
