#pragma once

#include <cstdint>
#include <string>

#include "sandbox/linux/identity.hpp"

// Folders that the agent filled: any depth, any permissions, any symlink.
namespace cordon::supervisor {

// Call these two only when none of the agent's processes is left.
void remove_tree(const std::string& path);
// For root. The kernel takes setuid bits away as it changes the owner. What lies at an absurd depth is left as it is.
void give_tree(const std::string& path, Ids owner);

// The disk space used below a folder. Safe while the agent changes it. Absurd depth counts as more than any limit.
std::uint64_t tree_size(int folder);

}  // namespace cordon::supervisor
