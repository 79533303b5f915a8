#pragma once

#include <string_view>

#include "workspace/patch/binary.hpp"

// Git takes some thirty times a text file's size in memory to compare it. This takes next to none, and time in step
// with the size. The price is that edits which lie close together come out as one.
namespace cordon::workspace {

// As git decides it: by a NUL near the start.
bool is_binary(std::string_view content);

void write_large_body(std::string_view old_content, std::string_view new_content, const WriteText& write);

}  // namespace cordon::workspace
