#pragma once

#include <sys/types.h>
#include <string>

namespace cordon::workspace {

// Moves a file, symlink or folder to the same name in another folder. Across file systems it copies, with times and
// permissions, and leaves the original.
void move_or_copy(int from, const std::string& name, int to);

// `name` must not be a symlink.
void set_permissions(int parent, const std::string& name, mode_t permissions);
// Lets the owner list and change a folder. Go, for one, locks its own.
void unlock_folder(int parent, const std::string& name);

}  // namespace cordon::workspace
