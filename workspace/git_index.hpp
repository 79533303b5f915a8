#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/survey.hpp"

// Git's index, versions 2 to 4, as gitformat-index(5) describes it. `id_bytes` is the size of the repository's hash.
namespace cordon::workspace {

// The paths that an index lists. A damaged index lists none, so that more is hidden and less carried back.
class TrackedPaths {
public:
    TrackedPaths() = default;
    // `git_folder` is where the other half of a split index lies.
    TrackedPaths(std::string_view index, std::size_t id_bytes, const std::string& git_folder);

    [[nodiscard]] bool has(std::string_view path) const;
    [[nodiscard]] bool has_below(std::string_view folder) const;

private:
    std::vector<std::string> paths_;  // sorted
};

struct IndexEdits {
    // Git rehashes every file whose owner is not the one in the index.
    std::optional<Owner> owner;
    // Sorted paths that are masked, with all below them. Git is told to assume that they are unchanged.
    std::vector<std::string> masked;
};

// Nothing if the index is damaged or split, or needs no edit.
std::optional<std::string> edited_index(std::string index, std::size_t id_bytes, const IndexEdits& edits);

}  // namespace cordon::workspace
