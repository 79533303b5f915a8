#pragma once

#include <sys/stat.h>

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "workspace/git/ignore.hpp"
#include "workspace/patch/patch.hpp"
#include "workspace/scan/listing.hpp"

namespace cordon::workspace {

// The real workspace, which a patch is made against and applied to.
class StartingTree {
public:
    // `listing` must outlive this.
    StartingTree(const std::string& path, const ListingData& listing, const GitEnvironment& git);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] int fd() const { return fd_.get(); }
    Listing& listing() { return listing_; }
    IgnoreRules& rules() { return rules_; }

    [[nodiscard]] std::optional<struct stat> status(const std::string& path) const;
    [[nodiscard]] bool is_folder(const std::string& path) const;
    [[nodiscard]] std::optional<std::string> link_at(const std::string& path) const;
    // The permissions that a new path would lack. A default access list above it takes the place of the umask.
    [[nodiscard]] mode_t umask_for(std::string_view path, mode_t umask) const;

    bool tracks(std::string_view path);
    bool tracks_below(std::string_view folder);
    // Whether git ignores the path and does not track it.
    bool leaves_out(std::string_view path, bool is_folder) { return rules_.leaves_out(path, is_folder); }
    // Whether the ignore rules cover a file, tracked or not.
    bool ignores(std::string_view path);
    // The ignore rules as they would be with other .gitignore files. `read` is given each one's relative path.
    [[nodiscard]] IgnoreRules rules_with(std::function<std::optional<std::string>(const std::string&)> read) const;

    // Whether anyone touched, edited, made, deleted or swapped the path after the survey, which began at `started`.
    bool touched_since(const std::string& path, timespec started);

private:
    std::string path_;
    Fd fd_;
    Listing listing_;
    GitEnvironment git_;
    IgnoreRules rules_;
};

// Returns `absent` for a missing path, and for a folder or special file, which a patch cannot hold.
FileMode mode_of(const std::optional<struct stat>& status);

}  // namespace cordon::workspace
