#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/rules/path_rules.hpp"

namespace cordon::workspace {

// Where a path leads, in a tree that may exist only on paper.
struct FollowedPath {
    std::vector<std::string> links;  // each symlink on the way
    std::optional<std::string> end;  // nothing if it leaves the tree or goes round in circles
};

// `link_at` gives a symlink's target, or nothing for any other path. What does not exist is taken for a folder.
// An absolute target leaves the tree, unless it lies in `top`.
using LinkAt = std::function<std::optional<std::string>(const std::string&)>;
FollowedPath follow_path(std::string_view path, const LinkAt& link_at, std::string_view top = {});

// Whether a new symlink may lead there. One to .git/config would hand a token to whatever step uploads the tree.
Ruling judge_route(const FollowedPath& route, const PathRules& rules,
                   const std::function<bool(const std::string&)>& tracked);

}  // namespace cordon::workspace
