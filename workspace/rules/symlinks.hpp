#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/rules/path_rules.hpp"

namespace cordon::workspace {

// Where a path leads once its symlinks are followed. The tree need not exist on disk.
struct FollowedPath {
    std::vector<std::string> links;  // each symlink on the way
    std::optional<std::string> end;  // nothing if it leaves the tree or goes round in circles
};

// `link_at` gives a symlink's target, or nothing for any other path. What does not exist is taken for a folder.
// An absolute target leaves the tree, unless it lies in `top`.
using LinkAt = std::function<std::optional<std::string>(const std::string&)>;
FollowedPath follow_path(std::string_view path, const LinkAt& link_at, std::string_view top = {});

// Rules on a new symlink by where it leads. A link to .git/config would give a token to any step that uploads the tree.
Ruling judge_route(const FollowedPath& route, const PathRules& rules,
                   const std::function<bool(const std::string&)>& tracked);

}  // namespace cordon::workspace
