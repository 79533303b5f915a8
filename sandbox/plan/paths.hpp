#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/paths.hpp"

namespace cordon::sandbox {

struct Link {
    std::string path;
    std::string target;
};

// A resolved path, with the symlinks that were followed on the way.
struct TracedPath {
    std::string real;  // absolute, with no symlink in it
    std::vector<Link> links;
    bool exists = true;

    [[nodiscard]] bool has_link_in(std::string_view folder) const;
};

// A relative path starts at the current folder. What does not exist is taken as written.
TracedPath trace(const std::string& path);
// Like trace, but throws if the path leaves the workspace through a symlink in it, which anyone may have planted.
TracedPath trace_named(const std::string& path, const std::string& workspace);

// Reads a file that an option names, after checking its path with trace_named.
std::string read_named_file(const std::string& path, const std::string& workspace, std::size_t limit);

std::string parent_of(const std::string& path);
bool is_folder(const std::string& path);
// The existing paths that match a pattern with "*", below a folder whose own name is taken literally.
std::vector<std::string> expand_below(const std::string& folder, std::string_view pattern);

}  // namespace cordon::sandbox
