#pragma once

#include <string>
#include <string_view>

namespace cordon::workspace {

// A package manager's settings without its logins and comments, and without the proxies and certificates that would
// lead it astray in the sandbox. The file's name says which syntax it has.
std::string clean_settings(std::string_view path, std::string_view text);

// Takes the user, the password, the query and what looks like a token out of each address.
std::string without_logins_in_addresses(std::string_view line);

}  // namespace cordon::workspace
