#pragma once

#include <string>
#include <string_view>

namespace cordon::workspace {

// A package manager's settings without its logins and comments, and without the proxies and certificates that would
// lead it astray in the sandbox. The file's name says which syntax it has.
std::string clean_settings(std::string_view path, std::string_view text);

}  // namespace cordon::workspace
