#pragma once

#include <initializer_list>
#include <string_view>

#include "base/secret.hpp"

// Ways to make one secret from another that leave no copy in freed memory.
namespace cordon {

Secret joined(std::initializer_list<std::string_view> pieces);
Secret base64(std::string_view bytes);
// Base64's URL-safe alphabet in place of the standard one.
Secret url_safe(std::string_view base64_text);
Secret in_lower_case(std::string_view text);
Secret in_hexadecimal(std::string_view bytes, std::string_view digits);
// Writes each of the `special` characters as its entity.
Secret escaped_for_xml(std::string_view text, std::string_view special);
// ASCII text as UTF-16 has it, less the zero byte that byte order puts at one end or the other.
Secret widened(std::string_view text);
// Empty if an escape is broken.
Secret percent_decoded(std::string_view text);
// Reads to the end, or to just past `limit`.
Secret read_secret(int fd, std::size_t limit);

}  // namespace cordon
