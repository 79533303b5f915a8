#include "workspace/rules/symlinks.hpp"

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

FollowedPath follow_path(std::string_view path, const LinkAt& link_at, std::string_view top) {
    constexpr std::size_t most_links = 40;  // as in the kernel
    FollowedPath route;
    std::string reached;
    std::vector<std::string> ahead;  // the next name is last
    const auto push = [&](std::string_view more) {
        const auto names = split(more, '/');
        ahead.insert(ahead.end(), names.rbegin(), names.rend());
    };
    for (push(path); !ahead.empty();) {
        const std::string name = std::move(ahead.back());
        ahead.pop_back();
        if (name.empty() || name == ".") continue;
        if (name == "..") {
            if (reached.empty()) return route;
            reached.resize(parent_of(reached).size());
            continue;
        }
        std::string next = child_of(reached, name);
        if (limits::too_deep(next)) return route;
        const auto target = link_at(next);
        if (!target) {
            reached = std::move(next);
            continue;
        }
        route.links.push_back(std::move(next));
        if (route.links.size() > most_links) return route;
        if (!target->starts_with('/')) {
            push(*target);
        } else if (const auto inside = top.empty() ? std::nullopt : relative_to(top, *target)) {
            reached.clear();
            push(*inside);
        } else {
            return route;
        }
    }
    route.end = reached;
    return route;
}

Ruling judge_route(const FollowedPath& route, const PathRules& rules,
                   const std::function<bool(const std::string&)>& tracked) {
    if (!route.end)
        return {Fate::dropped, "symlink that is absolute, loops or leads out of the workspace", Ground::stray_symlink};
    std::vector<std::string> stops = route.links;
    if (!route.end->empty()) stops.push_back(*route.end);
    for (const std::string& stop : stops) {
        if (rules.never_carried(stop, false, true) && rules.never_carried(stop, tracked(stop), true)) {
            return {Fate::dropped, "symlink to a .git or a hidden path", Ground::stray_symlink};
        }
    }
    return {};
}

}  // namespace cordon::workspace
