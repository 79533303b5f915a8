#pragma once

#include <cstdint>
#include <string>

// Folders that the agent filled: any depth, any permissions, any symlink.
namespace cordon::supervisor {

// Call only when none of the agent's processes is left.
void remove_tree(const std::string& path);

// The disk space used below a folder. Safe while the agent changes it. Absurd depth counts as more than any limit.
std::uint64_t tree_size(int folder);

}  // namespace cordon::supervisor
