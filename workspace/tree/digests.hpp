#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cordon::workspace {

inline constexpr std::size_t sha1_bytes = 20;
inline constexpr std::size_t sha256_bytes = 32;
inline constexpr std::string_view lfs_pointer_start = "version https://git-lfs.github.com/spec/v1\noid sha256:";

// The raw SHA-1 or SHA-256, whichever has that size.
std::string raw_digest(std::string_view bytes, std::size_t size);
// The name that git gives this content.
std::string blob_id(std::string_view content);
// Whether git would store this content under that id, as it is, with its line ends converted, or through Git LFS.
bool is_stored_as(std::string_view content, std::string_view id);

}  // namespace cordon::workspace
