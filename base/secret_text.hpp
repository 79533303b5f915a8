#pragma once

#include <initializer_list>
#include <string_view>

#include <optional>
#include <span>
#include <string>
#include "base/secret.hpp"

// These functions build and encode secrets without leaving a copy in freed memory.
namespace cordon {

Secret joined(std::initializer_list<std::string_view> pieces);
Secret base64(std::string_view bytes);
// Empty unless the text is standard base64, with its padding.
std::optional<std::string> from_base64(std::string_view text);
// Converts standard base64 to the URL-safe alphabet.
Secret url_safe(std::string_view base64_text);
Secret in_lower_case(std::string_view text);
Secret in_hexadecimal(std::string_view bytes, std::string_view digits);
// Replaces each of the `special` characters with the spelling that has the same place in its list.
Secret respelled(std::string_view text, std::string_view special, std::span<const std::string_view> spellings);
// Converts ASCII to UTF-16 without the first or last zero byte, so that the result matches either byte order.
Secret widened(std::string_view text);
// Empty if an escape is broken.
Secret percent_decoded(std::string_view text);
// Reads at most `limit` + 1 bytes, so that the caller can tell when the file is too long.
Secret read_secret(int fd, std::size_t limit);

}  // namespace cordon
