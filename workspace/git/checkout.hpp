#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "workspace/git/config.hpp"
#include "workspace/git/index.hpp"

namespace cordon::workspace {

// A folder with a .git in it. Every path here is absolute, with no symlink in it.
class Checkout {
public:
    // Null if `top` has no .git, or one that leads nowhere.
    static std::shared_ptr<Checkout> at(const std::string& top);

    [[nodiscard]] const std::string& top() const { return top_; }
    [[nodiscard]] const std::string& git_folder() const { return git_folder_; }
    // Where the objects and the configuration are. It differs from the git folder in a linked worktree.
    [[nodiscard]] const std::string& common_folder() const { return common_folder_; }
    [[nodiscard]] const GitConfig& config() const { return config_; }
    [[nodiscard]] std::size_t id_bytes() const;

    // Whether the git folder names this checkout as its own. Without that, a planted .git could name any repository.
    [[nodiscard]] bool is_acknowledged() const;
    // The index is read on first use, because most runs never need it.
    const TrackedPaths& tracked();
    // Whether git would take the file for unchanged without reading it. Call tracked() first.
    [[nodiscard]] bool is_unchanged(const IndexEntry& entry, const struct stat& status) const;

private:
    std::string top_;
    std::string git_folder_;
    std::string common_folder_;
    GitConfig config_;
    std::optional<TrackedPaths> tracked_;
    timespec index_time_{};
};

inline bool is_repository_marker(std::string_view name) {
    return name == "HEAD" || name == "commondir" || name == "objects" || name == "refs";
}

// Git's test for a repository's own folder, given a way to ask which names are in it.
template <typename Has>
bool looks_like_git_folder(Has has) {
    return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

}  // namespace cordon::workspace
