#pragma once

#include <functional>
#include <optional>
#include <string>

#include "supervisor/patches/save.hpp"

namespace cordon::cli {

// Prints the patch. On a terminal it is escaped and coloured, and binary data is left out. Under a CI runner, command
// markers are broken up unless the output is a file.
void print_patch(int patch);

// Shows what an interactive run changed, and asks whether to apply it.
bool confirm_patch(const supervisor::SavedPatch& patch, const std::function<std::optional<std::string>()>& read_line);

}  // namespace cordon::cli
