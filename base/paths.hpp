#pragma once

#include <optional>
#include <string_view>

// Comparisons of absolute paths with no ".", ".." or spare slash. None looks at the disk.
namespace cordon {

// The part of `path` below `folder`, which is empty for the folder itself.
inline std::optional<std::string_view> path_below(std::string_view folder, std::string_view path) {
    if (path == folder) return "";
    if (folder == "/") folder = "";
    if (!path.starts_with(folder) || !path.substr(folder.size()).starts_with('/')) return std::nullopt;
    return path.substr(folder.size() + 1);
}

inline bool within(std::string_view path, std::string_view folder) {
    return path_below(folder, path).has_value();
}

}  // namespace cordon
