#include "sandbox/plan/paths.hpp"

#include <fnmatch.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

// Extends route.real, in which the empty string stands for "/".
void follow(TracedPath& route, std::string_view path) {
    if (path.starts_with('/')) route.real.clear();
    for (const std::string_view name : split(path, '/')) {
        if (name.empty() || name == ".") continue;
        if (name == "..") {
            if (!route.real.empty()) route.real.erase(route.real.rfind('/'));
            continue;
        }
        std::string next = route.real + "/" + std::string(name);
        std::array<char, PATH_MAX> target;
        const ssize_t length = ::readlink(next.c_str(), target.data(), target.size());
        if (length < 0) {
            if (errno != EINVAL) route.exists = false;
            route.real = std::move(next);
            continue;
        }
        if (route.links.size() == 40) fail("{} is a loop of symlinks", next);
        route.links.push_back({std::move(next), {target.data(), static_cast<std::size_t>(length)}});
        follow(route, {target.data(), static_cast<std::size_t>(length)});
    }
}

}  // namespace

bool TracedPath::has_link_in(std::string_view folder) const {
    return std::ranges::any_of(links, [&](const Link& link) { return within(link.path, folder); });
}

TracedPath trace(const std::string& path) {
    TracedPath route;
    follow(route, path.starts_with('/') ? path : (std::filesystem::current_path() / path).native());
    if (route.real.empty()) route.real = "/";
    return route;
}

TracedPath trace_named(const std::string& path, const std::string& workspace) {
    TracedPath route = trace(path);
    if (route.has_link_in(workspace) && !within(route.real, workspace)) {
        fail("{} leads out of the workspace through a symlink; if you mean {}, name that", path, route.real);
    }
    return route;
}

std::string read_named_file(const std::string& path, const std::string& workspace, std::size_t limit) {
    trace_named(path, workspace);
    return read_file(path, limit);
}

std::string parent_of(const std::string& path) {
    return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

bool is_folder(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> expand_below(const std::string& folder, std::string_view pattern) {
    std::vector<std::string> paths{folder};
    for (const std::string_view piece : split(pattern, '/')) {
        if (piece.empty()) continue;
        const std::string part(piece);
        std::vector<std::string> longer;
        for (const std::string& path : paths) {
            for (const std::string& name : contains(part, "*") ? names_in(AT_FDCWD, path + "/.") : std::vector{part}) {
                if (::fnmatch(part.c_str(), name.c_str(), 0) == 0) longer.push_back(path + "/" + name);
            }
        }
        paths = std::move(longer);
    }
    std::erase_if(paths, [](const std::string& path) { return ::access(path.c_str(), F_OK) != 0; });
    return paths;
}

}  // namespace cordon::sandbox
