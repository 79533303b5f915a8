#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The part of git's patch format that cordon writes and reads: no renames, copies or submodules.
// cordon handles the headers, which say what happens to which path. Hunks are made and applied by git.
namespace cordon::workspace {

enum class FileMode : std::uint32_t { absent = 0, plain = 0100644, executable = 0100755, symlink = 0120000 };

// A change between a file and a symlink is two entries for one path: the deletion, then the addition.
struct PatchEntry {
    std::string path;  // relative, with no empty, "." or ".." part; otherwise any bytes but NUL
    FileMode old_mode = FileMode::absent;
    FileMode new_mode = FileMode::absent;
    std::string old_id;  // git's blob ids, whole or shortened; empty if the side is absent or the patch gives none
    std::string new_id;
    std::string link_target;  // when the new mode is symlink
    std::string_view body;    // the hunks, or the "GIT binary patch" block; points into the patch's text

    // "add", "modify" or "delete".
    [[nodiscard]] std::string_view kind() const;
};

struct Patch {
    std::vector<std::string> obstacles;  // why it must not be applied, such as an outside edit during the run
    std::vector<PatchEntry> entries;
};

// Reads hostile text. Throws an Error that gives the line, unless every byte belongs to a well-formed entry.
Patch read_patch(std::string_view text);

std::string format_obstacle(std::string_view sentence);
std::string format_entry(const PatchEntry& entry);

}  // namespace cordon::workspace
