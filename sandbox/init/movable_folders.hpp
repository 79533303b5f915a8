#pragma once

#include <ctime>
#include <string>

namespace cordon::sandbox {

// The overlay refuses to rename a folder that came from the host, with EXDEV, which git mv and many others
// cannot handle. If `path` is such a folder, this replaces it with an identical one in the upper layer. It needs no
// right that the agent lacks, and on failure it moves the contents back. `started` is when the run began, which tells
// the host's folders from those that the agent made.
void make_folder_movable(const std::string& path, timespec started);

}  // namespace cordon::sandbox
