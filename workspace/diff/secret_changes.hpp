#pragma once

#include <string_view>

#include "workspace/diff/differences.hpp"

// What a change does with secrets, and with the blanks that stood for them.
namespace cordon::workspace {

// The secrets that show only once an archive is unpacked. `unpacked` counts the bytes of all such calls. Once it has
// passed its limit, this returns nothing for an archive.
std::optional<std::vector<Screen::Hit>> packed_secrets(const Screen& secrets, std::string_view content,
                                                       std::size_t& unpacked);
inline constexpr const char* unsearched_reason = "is one archive too many to search for secrets";

// Sets the file's `holds_secret` and `hold`, and the offsets of its blanks after the edit.
void look_for_secrets(const Collection& collection, FileDifference& file, std::string_view old_content,
                      std::string_view new_content);

// Adds the accepted files' blanks and holds to `notes`. These holds go before any others.
void note_secrets(const Collection& collection, const Differences& found, PatchNotes& notes);

// The notes for the run folder: with no secret in a sentence, and no path that holds one.
PatchNotes notes_without_secrets(const Collection& collection, PatchNotes notes);

}  // namespace cordon::workspace
