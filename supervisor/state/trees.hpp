#pragma once

#include <cstdint>
#include <string>

#include "sandbox/linux/identity.hpp"

// These walk folders that the agent filled, so they must cope with any depth, permissions and symlinks.
namespace cordon::supervisor {

// Call these two only when none of the agent's processes is left.
void remove_tree(const std::string& path);
// Changes the tree's owner, which needs root and clears setuid bits. Entries more than 512 levels down are skipped.
void give_tree(const std::string& path, Ids owner);

// Returns the disk space used below a folder, and is safe while the agent changes it. A tree more than 512 levels deep
// counts as larger than any limit.
std::uint64_t tree_size(int folder);

}  // namespace cordon::supervisor
