#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/screen.hpp"

// The agent sees a file with its secrets blanked. These functions carry its edits over to the real file.
namespace cordon::workspace {

// Each blank starts with this, as far as it fits.
inline constexpr std::string_view blank_word = "cordonBlanked";

struct Blank {
    std::size_t offset = 0;
    std::size_t length = 0;
    std::optional<std::size_t> offset_after_edit;  // empty if the edit changed or moved the blank
};

// Returns the blanks in order, with hits that overlap or touch merged into one.
std::vector<Blank> blanks_for(const std::vector<Screen::Hit>& hits);

// Overwrites each blank with letters, which are valid in any file format, and returns the bytes that were there.
// Returns nothing if the blanks overlap or do not lie within the text.
std::optional<std::vector<std::string>> blank_out(std::string& text, const std::vector<Blank>& blanks);
// Puts the bytes that blank_out took back into the edited text. Returns false if a blank is not at its offset.
bool fill_in(std::string& edited, const std::vector<Blank>& blanks, const std::vector<std::string>& taken);

// Sets each offset_after_edit and returns true, unless the edit changed or moved a line with a blank in it.
bool follow_blanks(std::string_view blanked, std::string_view edited, std::vector<Blank>& blanks);
std::size_t count_blanks(std::string_view text);
// An extended regular expression that finds a blank.
std::string pattern_for_blanks();

}  // namespace cordon::workspace
