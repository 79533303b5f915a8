#include "workspace/git/checkout.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

std::optional<std::string> resolve_from(const std::string& folder, std::string_view path) {
    return real_path(path.starts_with('/') ? std::string(path) : child_of(folder, path));
}

// Follows one of git's one-line files that hold a path.
std::optional<std::string> follow_pointer(const std::string& folder, std::string_view file, std::string_view prefix) {
    const auto text = read_following(child_of(folder, file), limits::settings_bytes);
    if (!text || !text->starts_with(prefix)) return std::nullopt;
    return resolve_from(folder, trim(std::string_view(*text).substr(prefix.size())));
}

GitConfig read_git_config(const std::string& path) {
    return GitConfig::parse(read_following(path, limits::settings_bytes).value_or(""));
}

}  // namespace

std::shared_ptr<Checkout> Checkout::at(const std::string& top) {
    struct stat status{};
    const std::string dot_git = top + "/.git";
    if (::stat(dot_git.c_str(), &status) != 0) return nullptr;
    const auto git_folder = S_ISDIR(status.st_mode) ? real_path(dot_git) : follow_pointer(top, ".git", "gitdir: ");
    if (!git_folder) return nullptr;

    auto checkout = std::make_shared<Checkout>();
    checkout->top_ = top;
    checkout->git_folder_ = *git_folder;
    checkout->common_folder_ = follow_pointer(*git_folder, "commondir", "").value_or(*git_folder);
    checkout->config_ = read_git_config(checkout->common_folder_ + "/config");
    return checkout;
}

std::size_t Checkout::id_bytes() const {
    return config_.get("extensions.objectformat") == "sha256" ? sha256_bytes : sha1_bytes;
}

bool Checkout::is_acknowledged() const {
    if (git_folder_ != common_folder_) {
        const auto back = follow_pointer(git_folder_, "gitdir", "");
        return parent_of(git_folder_) == common_folder_ + "/worktrees" && back == top_ + "/.git";
    }
    auto worktree = config_.get("core.worktree");
    if (!worktree) worktree = read_git_config(git_folder_ + "/config.worktree").get("core.worktree");
    return worktree && resolve_from(git_folder_, *worktree) == top_;
}

const TrackedPaths& Checkout::tracked() {
    if (tracked_) return *tracked_;
    if (struct stat status{}; ::stat((git_folder_ + "/index").c_str(), &status) == 0) index_time_ = status.st_mtim;
    const auto read = [&](const std::string& name) {
        return read_following(child_of(git_folder_, name), limits::index_bytes);
    };
    return tracked_.emplace(read("index").value_or(""), id_bytes(), read);
}

// A file that is as new as the index can have changed again within the same tick of the clock.
bool Checkout::is_unchanged(const IndexEntry& entry, const struct stat& status) const {
    return entry.describes(status) && is_earlier(status.st_mtim, index_time_);
}

}  // namespace cordon::workspace
