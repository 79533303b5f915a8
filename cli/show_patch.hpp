#pragma once

#include <functional>
#include <optional>
#include <string>

#include "supervisor/patches/save.hpp"

namespace cordon::cli {

// Byte for byte, unless standard output is a terminal: there it is inert, coloured, and without binary data.
void print_patch(int patch);

// Shows what an interactive run changed, and asks whether to apply it.
bool confirm_patch(const supervisor::SavedPatch& patch, const std::function<std::optional<std::string>()>& read_line);

}  // namespace cordon::cli
