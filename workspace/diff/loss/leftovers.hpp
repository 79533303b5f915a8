#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "workspace/diff/differences.hpp"

namespace cordon::workspace {

// A file that the run wrote and that does not reach the checkout.
struct Leftover {
    std::string path;    // relative if it is in the workspace, else absolute
    std::string stored;  // its path in storage
    std::string group;   // a folder shared by the files that were probably made together
    std::size_t size = 0;
    timespec modified{};
    bool in_build_folder = false;
    std::optional<std::string> content;  // set for a file that is only in git; `path` then also says where
};

struct Leftovers {
    std::vector<Leftover> files;
    std::vector<std::string> repositories;  // the paths in storage of git folders that the run made
};

// Finds the leftovers in the workspace, in scratch space, and in stashes and other branches. In a tool's cache folder,
// it takes only the files at the top.
Leftovers find_leftovers(const Collection& collection, const Differences& differences);

}  // namespace cordon::workspace
