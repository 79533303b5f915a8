#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sys/file.h>
#include "base/fd.hpp"

// A run locks each folder that it makes, on disk or as a cgroup, for as long as it lives. The kernel drops the lock
// when the run is killed, so a folder that is not locked was abandoned.
namespace cordon::sandbox {

struct LockedFolder {
    std::string path;
    Fd lock;
};

// Makes and locks a folder in `parent`, with a new name that starts with "cordon-".
LockedFolder make_locked_folder(const std::string& parent, int how = LOCK_EX);
bool is_locked_folders_name(std::string_view name);
// Locks and returns this user's folders in `parent` that no live run holds.
std::vector<LockedFolder> claim_abandoned_folders(const std::string& parent);

}  // namespace cordon::sandbox
