#pragma once

#include <map>
#include <string>
#include <vector>

#include "workspace/layers/seal.hpp"

// What a set-up's result depends on, and so when a cached one may stand in for it. Nothing here goes by a file's time
// or inode, so a cache that CI restores on another machine still fits.
namespace cordon::workspace {

struct KeyFiles {
    std::string digest;
    std::vector<std::string> unmatched;  // the patterns that name no file
};

// Covers the files that `key` names, the package managers' settings beside them, and the user's own installed packages.
KeyFiles read_key_files(const std::string& workspace, const std::vector<std::string>& key);

// Whether a change to this path, relative to the workspace, would change that digest.
bool is_key_file(const std::vector<std::string>& key, const std::string& path);

// The fingerprints of programs, each by its absolute path or by the name under which it is found on the PATH.
using Tools = std::map<std::string, std::string>;
std::string fingerprint_of_tool(const std::string& name, const std::string& search_path);

// A path in the workspace at which the checkout now has something that the layers would wrongly hide, or empty.
std::string first_misfit(const Sealed& sealed, const std::string& workspace);

}  // namespace cordon::workspace
