#pragma once

#include <chrono>
#include <string>

#include "base/environment.hpp"

// What cordon keeps for the caller between runs. No agent sees it, and CI does not upload it.
//
//     runs/ID/         run folders, unless --out named another place
//     latest           a link to the newest run folder
//     index/ID/        where each run's folder and workspace are, and whether its patch is applied
//     undo/ID-HASH     the user's files as they were before a patch
//     kept/ID/         files that were too large for a patch
//     private/ID/      whole patches, where those in the run folder lack the changes that hold a secret
//     continue/        what --continue brings back
//     etc/             a copy of the files in /etc that are as their packages installed them
//     setups/          set-ups' results, unless CORDON_CACHE_DIR names another place
//     searched/XX      which files were found to hold no secret
//     notices/ID       something for the next command to say
namespace cordon::supervisor {

// Below XDG_STATE_HOME, or ~/.local/state.
std::string state_folder(const Environment& environment);
std::string setup_cache_folder(const Environment& environment);

// Makes a folder that only the caller can enter, with its parents. It returns the path even if it fails: a run with
// --out must work where the home folder cannot be written.
std::string make_private_folder(const std::string& parent, const std::string& name);

// Returns the symlink's target, or empty if `path` is not a symlink.
std::string link_target(const std::string& path);

inline constexpr std::chrono::days private_files_lifetime{30};
// Removes expired entries from undo/, kept/, private/ and searched/, and the oldest ones if a folder grows too large.
void expire_private_files(const std::string& state);

}  // namespace cordon::supervisor
