#pragma once

#include <string>
#include <vector>

namespace cordon::workspace {

// Files for one path of a sandbox that lie over the host's and under the sandbox's own: what a set-up or an earlier run
// left, or a patch. The folder holds only plain files, folders and symlinks, so any archive can carry it.
struct LowerLayer {
    std::string path;                  // absolute, as the sandbox sees it
    std::string folder;                // on the host
    std::vector<std::string> covered;  // relative paths at which nothing below this layer shows
};

}  // namespace cordon::workspace
