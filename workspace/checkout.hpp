#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/path_patterns.hpp"
#include "workspace/git_config.hpp"
#include "workspace/git_index.hpp"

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
    [[nodiscard]] std::string read_index() const;
    // Read on first use: most runs never need it.
    const TrackedPaths& tracked();

private:
    std::string top_;
    std::string git_folder_;
    std::string common_folder_;
    GitConfig config_;
    std::optional<TrackedPaths> tracked_;
};

// Git's test for a repository's own folder, given a way to ask which names are in it.
template <typename Has>
bool looks_like_git_folder(Has has) {
    return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

// What git knows at one folder: which checkout it is in, and the ignore rules in force.
class GitScope {
public:
    // Which of git's files may be in a folder. A walk that has listed it knows, and saves the look-ups.
    struct Hints {
        bool dot_git = true;
        bool gitignore = true;
    };

    // `folder` is absolute. If it is only part of a checkout, that checkout's rules count.
    static GitScope at_top(const std::string& folder);
    [[nodiscard]] GitScope enter(std::string_view name, Hints hints) const;

    // The checkout whose top this folder is, or null.
    [[nodiscard]] std::shared_ptr<Checkout> own_checkout() const { return in_checkout_.empty() ? checkout_ : nullptr; }
    // Whether this folder's own checkout ignores it.
    [[nodiscard]] bool is_ignored() const { return ignored_; }
    [[nodiscard]] bool tracks(std::string_view name) const;
    [[nodiscard]] bool tracks_below(std::string_view name) const;
    // Whether the rules cover that name, tracked or not.
    [[nodiscard]] bool matches_rules(std::string_view name, bool is_folder) const;
    // Whether git would leave it out: ignored and not tracked, or in a checkout that is.
    [[nodiscard]] bool leaves_out(std::string_view name, bool is_folder) const;

private:
    struct Rules {
        std::shared_ptr<const Rules> outer;
        std::string folder;  // relative to the checkout
        std::vector<policy::PathPattern> patterns;
    };

    void read_rules(Hints hints);
    void add_rules(const std::optional<std::string>& text);

    std::string folder_;
    std::string in_checkout_;
    std::shared_ptr<Checkout> checkout_;
    std::shared_ptr<const Rules> rules_;
    bool ignored_ = false;
    bool checkout_left_out_ = false;
};

}  // namespace cordon::workspace
