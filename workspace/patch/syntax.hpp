#pragma once

#include <string>
#include <string_view>

#include "workspace/patch/patch.hpp"

// What the reader and the writer of patches must agree on.
namespace cordon::workspace {

inline constexpr std::string_view entry_mark = "diff --git ";
inline constexpr std::string_view binary_mark = "GIT binary patch";
inline constexpr std::string_view no_newline_mark = "\\ No newline at end of file\n";

// Notes stand before the first entry, where `git apply` skips them.
inline constexpr std::string_view note_mark = "# cordon: ";
inline constexpr std::string_view obstacle_mark = "# cordon: not to be applied: ";
inline constexpr std::string_view hold_mark = "# cordon: held: ";
inline constexpr std::string_view folder_mark = "# cordon: folder ";
inline constexpr std::string_view no_folder_mark = "# cordon: no folder ";
inline constexpr std::string_view saved_mark = "# cordon: saved ";
inline constexpr std::string_view blank_mark = "# cordon: blank ";
inline constexpr std::string_view private_mark = "# cordon: private ";
inline constexpr std::string_view mode_mark = "# cordon: mode ";

// "a/PATH b/PATH", as after "diff --git".
std::string both_names(std::string_view path);
// The name on a "---" or "+++" line.
std::string side_name(std::string_view side, std::string_view path, FileMode mode);
// The name in a note, which is always in quotes.
std::string noted_name(std::string_view path);
// Does not validate the name. To do that, the caller must quote the result again and compare it with `text`.
std::string unquoted_name(std::string_view text);

}  // namespace cordon::workspace
