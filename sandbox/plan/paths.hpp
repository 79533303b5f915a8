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

// How the kernel gets from a path to a file.
struct TracedPath {
    std::string real;  // absolute, with no symlink in it
    std::vector<Link> links;
    bool exists = true;

    [[nodiscard]] bool has_link_in(std::string_view folder) const;
};

// A relative path starts at the current folder. What does not exist is taken as written.
TracedPath trace(const std::string& path);
// Also refuses a route on which a symlink in the workspace, which anyone may have planted, leads out of it.
TracedPath trace_named(const std::string& path, const std::string& workspace);

// Reads a file that an option names, with the same check.
std::string read_named_file(const std::string& path, const std::string& workspace, std::size_t limit);

std::string parent_of(const std::string& path);
bool is_folder(const std::string& path);
// The existing paths that match a pattern with "*", below a folder whose own name is taken literally.
std::vector<std::string> expand_below(const std::string& folder, std::string_view pattern);

}  // namespace cordon::sandbox
