#pragma once

#include <map>
#include <string>
#include <vector>

#include <set>
#include "workspace/layers/seal.hpp"

// What a set-up's result depends on, and so when a cached one may stand in for it. Nothing here goes by a file's time
// or inode, so a cache that CI restores on another machine still fits.
namespace cordon::workspace {

struct KeyFiles {
    std::string digest;
    std::vector<std::string> unmatched;  // the patterns that name no file
    std::set<std::string> linked;        // what is reached through a symlink among them, and those symlinks
};

// Covers the files that `key` names, the package managers' settings beside them, and the user's own installed packages.
KeyFiles read_key_files(const std::string& workspace, const std::vector<std::string>& key, const GitEnvironment& git);

// Returns those of the paths, which are relative to the workspace, at which a change would change that digest.
std::vector<std::string> key_files_among(std::vector<std::string> paths, const std::string& workspace,
                                         const std::vector<std::string>& key, const GitEnvironment& git);

// The fingerprints of programs, each by its absolute path or by the name under which it is found on the PATH.
using Tools = std::map<std::string, std::string>;
std::string fingerprint_of_tool(const std::string& name, const std::string& search_path);

// A path in the workspace at which the checkout now has something that the layers would wrongly hide, or empty.
std::string first_misfit(const Sealed& sealed, const std::string& workspace);

}  // namespace cordon::workspace
