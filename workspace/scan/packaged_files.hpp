#pragma once

#include <string>

namespace cordon::workspace {

inline constexpr const char* package_list = "/var/lib/dpkg/status";

// Copies the files of /etc whose digests are still those that dpkg or ucf recorded, and the symlinks beside them, to
// the new folder `copy`. `root` is empty, except in tests.
void copy_packaged_settings(const std::string& root, const std::string& copy);

}  // namespace cordon::workspace
