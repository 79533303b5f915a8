#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// The body of a "GIT binary patch": a file, or a delta in the format of git's packs, deflated and written in base 85.
namespace cordon::workspace {

// Bytes that two versions of a file have in common.
struct SharedRun {
    std::size_t old_start = 0;
    std::size_t new_start = 0;
    std::size_t size = 0;
};

using WriteText = std::function<void(std::string_view)>;

// `shared` must be sorted by position in the new content.
void write_binary_body(std::string_view old_content, std::string_view new_content, const std::vector<SharedRun>& shared,
                       const WriteText& write);

// `body` is hostile, but has passed read_patch. Throws if it is damaged or gives too large a file.
std::string apply_binary_body(std::string_view old_content, std::string_view body);

}  // namespace cordon::workspace
