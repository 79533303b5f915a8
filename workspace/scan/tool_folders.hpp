#pragma once

#include <string>
#include <vector>

#include "workspace/scan/search.hpp"

namespace cordon::workspace {

// Queues the scripts and settings of a tool's folder, and returns the credential files that it knows by their names.
// Such a folder can be huge, and most of it is public. So this takes the files nearest to its top, and all of those in
// `whole`, the folders in it that are on the PATH. `left_out` are the paths in it that the agent does not see.
std::vector<FoundSecret> search_tool_folder(const std::string& folder, const std::vector<std::string>& whole,
                                            const std::vector<std::string>& left_out, Search& search);

}  // namespace cordon::workspace
