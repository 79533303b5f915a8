#pragma once

#include <string>
#include <string_view>

// Telling what tools leave behind from what the agent wrote on purpose. This never decides what reaches the checkout:
// only what is worth saving in withheld.patch, and where a deleted file's content is looked for.
namespace cordon::workspace {

// A folder that a tool fills and owns, such as node_modules. `path` is the folder's path below `root`.
bool is_cache_folder(int root, const std::string& path);
// A folder that builds usually write into.
bool is_build_folder(std::string_view path);
// Whether any folder above the path has the name of a cache folder or a build folder.
bool is_below_build_folder(std::string_view path);
// A file that a compiler, a test run or an editor leaves beside the sources.
bool is_by_product(std::string_view path);

}  // namespace cordon::workspace
