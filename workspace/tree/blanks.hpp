#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/screen.hpp"

// The agent sees a file with its secrets blanked, and its edits go onto the real one.
namespace cordon::workspace {

struct Blank {
    std::size_t offset = 0;
    std::size_t length = 0;
    std::optional<std::size_t> offset_after_edit;  // nothing if the edit did not leave it alone
};

// In order, and apart from one another.
std::vector<Blank> blanks_for(const std::vector<Screen::Hit>& hits);

// Overwrites each blank with letters, which no file format minds, and returns the bytes that were there.
// Nothing if a blank does not lie in the text.
std::optional<std::vector<std::string>> blank_out(std::string& text, const std::vector<Blank>& blanks);
// Puts those bytes into the edited text. Returns false if a blank is not where it is said to be.
bool fill_in(std::string& edited, const std::vector<Blank>& blanks, const std::vector<std::string>& taken);

// Sets each offset_after_edit and returns true, unless the edit changed or moved a line with a blank in it.
bool follow_blanks(std::string_view blanked, std::string_view edited, std::vector<Blank>& blanks);
std::size_t count_blanks(std::string_view text);

}  // namespace cordon::workspace
