#pragma once

#include <ctime>
#include <string>

namespace cordon::sandbox {

// A rootless overlay refuses to rename a folder that came from the host, with EXDEV, which git mv and many others
// cannot handle. If `path` is such a folder, this replaces it with an equal one that the overlay owns. It needs no
// right that the agent lacks, and where it fails, the folder holds what it did. What changed after `started` is the
// overlay's.
void make_folder_movable(const std::string& path, timespec started);

}  // namespace cordon::sandbox
