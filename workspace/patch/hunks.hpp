#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon::workspace {

// Applies an entry's body to the old content. `body` must have passed read_patch. Returns nothing if the hunks do not
// fit at exactly the lines that they name, and throws if a binary body is damaged.
std::optional<std::string> apply_body(std::string_view old_content, std::string_view body);

}  // namespace cordon::workspace
