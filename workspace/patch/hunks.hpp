#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon::workspace {

// What an entry's body makes of the old content. `body` has passed read_patch.
// Nothing if the hunks do not fit the content at exactly the lines that they name. Throws if a binary body is damaged.
std::optional<std::string> apply_body(std::string_view old_content, std::string_view body);

}  // namespace cordon::workspace
