#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/tree/blanks.hpp"

// The part of git's patch format that cordon writes and reads: no renames, copies or submodules.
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
};

// What cordon records about a patch that git's format cannot express.
struct PatchNotes {
    std::vector<std::string> obstacles;  // why it must not be applied, such as an outside edit during the run
    std::vector<std::string> holds;      // why the patch is held until it is applied with --force
    // As in git, a folder is made with its first file and removed with its last. These two sets list the exceptions.
    std::set<std::string> folders;
    std::set<std::string> removed_folders;
    std::map<std::string, mode_t> permissions;  // of files, and of the folders in `folders`
    std::set<std::string> saved;  // in withheld.patch, the files that are there only so that they are not lost
    // For these files, the hunks and ids describe the blanked text that the agent saw.
    std::map<std::string, std::vector<Blank>> blanks;
    // The changes to these paths are missing from the patch because they hold a secret.
    std::set<std::string> kept_private;
};

struct Patch : PatchNotes {
    std::vector<PatchEntry> entries;
};

// Reads hostile text. Throws an Error that gives the line, unless every byte belongs to a well-formed note or entry.
Patch read_patch(std::string_view text);

// Whether a patch can name this path: relative, with no empty, "." or ".." part.
bool is_clean_path(std::string_view path);
// "add", "modify" or "delete".
std::string_view kind_of_change(FileMode old_mode, FileMode new_mode);

std::string format_notes(const PatchNotes& notes);
// Formats the part of an entry that comes before its body.
std::string format_header(const PatchEntry& entry, bool has_text_hunks);

}  // namespace cordon::workspace
