#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::workspace {

// For each of `paths`, the other names that the run tried to give that file, oldest first. All paths are absolute.
// `renames` holds the old and the new path of each rename that the run asked for, each ending in a zero byte. `mv`
// asks for one even where it then has to copy, so this also follows a file to another file system.
std::map<std::string, std::vector<std::string>> follow_moves(const std::vector<std::string>& paths,
                                                             std::string_view renames);

}  // namespace cordon::workspace
