#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "base/fd.hpp"

namespace cordon::sandbox {

// Every mount in the sandbox is nosuid, and nodev but for the few devices.
struct MountRights {
    bool write = false;
    bool run = false;
};

// Call this first in a new mount namespace, so that nothing mounted there shows on the host.
void make_mounts_private();
void mount_new(const char* type, const std::string& target, unsigned long flags, const std::string& options);
// A new file system, nosuid and noexec, that can be used through the descriptor before it has a place.
Fd mount_detached(const char* type, std::initializer_list<std::pair<const char*, const char*>> options);
void attach_mount(const Fd& mount, const std::string& target);
// The bind is recursive, so it includes the mounts below `source`.
void bind_mount(const std::string& source, const std::string& target);
// Makes the mount and those below it nosuid and nodev, and read-only or noexec unless `rights` says otherwise.
void restrict_mount(const std::string& target, MountRights rights);
// Undoes noexec, on a mount of cordon's own.
void let_mount_run(const std::string& target);
void make_mount_read_only(const std::string& target);
// Makes `folder` the root, and lets go of every other mount.
void enter_root(const std::string& folder);

}  // namespace cordon::sandbox
