#pragma once

#include <string_view>

#include "workspace/patch/binary.hpp"

// Compares large files without git, which needs some thirty times a text file's size in memory. This takes linear time
// and almost no extra memory, but edits that lie close together come out as one.
namespace cordon::workspace {

// As in git, content is binary if it has a NUL near its start.
bool is_binary(std::string_view content);

void write_large_body(std::string_view old_content, std::string_view new_content, const WriteText& write);

}  // namespace cordon::workspace
