#pragma once

#include <sys/stat.h>

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "workspace/checkout.hpp"
#include "workspace/listing.hpp"
#include "workspace/patch.hpp"

namespace cordon::workspace {

// The real workspace, which a patch is made against and applied to.
class StartingTree {
public:
    // `listing` must outlive this.
    StartingTree(const std::string& path, std::string_view listing);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] int fd() const { return fd_.get(); }
    Listing& listing() { return listing_; }

    [[nodiscard]] std::optional<struct stat> status(const std::string& path) const;
    [[nodiscard]] bool is_folder(const std::string& path) const;
    [[nodiscard]] std::optional<std::string> link_at(const std::string& path) const;

    bool tracks(std::string_view path);
    bool tracks_below(std::string_view folder);
    // Ignored, and not tracked.
    bool leaves_out(std::string_view path, bool is_folder);
    // Whether anyone edited, made, deleted or swapped the path after the survey, which began at `started`.
    bool changed_since(const std::string& path, timespec started);

private:
    const GitScope& scope(std::string_view folder);

    std::string path_;
    Fd fd_;
    Listing listing_;
    std::map<std::string, GitScope, std::less<>> scopes_;
};

// Absent for anything that a patch cannot hold: nothing, a folder, a special file.
FileMode mode_of(const std::optional<struct stat>& status);

}  // namespace cordon::workspace
