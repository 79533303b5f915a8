#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

// docs/reference/limits.md lists these limits. Sizes are apparent sizes, so a sparse file counts in full.
namespace cordon::workspace::limits {

inline constexpr std::size_t file_bytes = 100 << 20;     // GitHub takes no larger file
inline constexpr std::size_t changed_bytes = 400 << 20;  // old and new contents together
inline constexpr std::size_t patch_bytes = 1000 << 20;   // git reads no larger patch
inline constexpr std::size_t changed_paths = 100'000;
inline constexpr std::size_t renames_compared = 1000;  // git compares at most the square of this many pairs
inline constexpr std::size_t path_bytes = 3072;        // leaves room for the workspace's own path within PATH_MAX
inline constexpr std::size_t path_depth = 128;
// The most that is read before a run of files that git's index does not vouch for: for one file, and in all.
// The second, like merge_base_bytes, holds for tracked and for untracked files apart.
inline constexpr std::size_t hashed_file_bytes = 16 << 20;
inline constexpr std::size_t hashed_bytes = 256 << 20;
// The most that is read after a run in search of deleted content: for one file, and in all.
inline constexpr std::size_t searched_file_bytes = 256 << 20;
inline constexpr std::size_t searched_bytes = 2000 << 20;
// The most that is unpacked in search of secrets, of a patch's files or of the output's.
inline constexpr std::size_t unpacked_bytes = 2000 << 20;
inline constexpr std::size_t blanked_file_bytes = 64 << 20;  // a larger file with a secret in it is hidden instead
inline constexpr std::size_t blanked_bytes = 256 << 20;
// The largest file whose edits are merged with someone else's, and the most that is remembered for such merges.
inline constexpr std::size_t merged_file_bytes = 4 << 20;
inline constexpr std::size_t merge_base_bytes = 32 << 20;

inline constexpr std::size_t rename_log_bytes = 64 << 20;
// The total size of the files that are too large for a patch and are kept in the caller's state folder.
inline constexpr std::size_t kept_bytes = 1 << 30;
inline constexpr std::size_t output_bytes = 256 << 20;
inline constexpr std::size_t output_entries = 10'000;
// The total length of the output's paths is limited because one audit record lists them all.
inline constexpr std::size_t output_name_bytes = 2 << 20;
inline constexpr std::size_t settings_bytes = 16 << 20;  // a .gitignore, an .npmrc, git's configuration
inline constexpr std::size_t index_bytes = 1000 << 20;

// A file of up to this size stays in memory once it is read. `changed_bytes` bounds all of them together.
inline constexpr std::size_t remembered_file_bytes = 32 << 10;

inline bool too_deep(std::string_view path) {
    return path.size() > path_bytes || static_cast<std::size_t>(std::ranges::count(path, '/')) >= path_depth;
}

}  // namespace cordon::workspace::limits
