#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/rules/path_patterns.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/git/settings.hpp"

// Which paths git would leave out of `git status`.
namespace cordon::workspace {

// The text of the .gitignore in a folder, whose path is absolute.
using ReadGitignore = std::function<std::optional<std::string>(const std::string& folder)>;
std::optional<std::string> gitignore_on_disk(const std::string& folder);

struct IgnoreSources {
    GitEnvironment environment;
    ReadGitignore read_gitignore = gitignore_on_disk;
};

// What git knows at one folder: which checkout it is in, and the ignore rules in force.
class GitScope {
public:
    // Which of git's files may be in a folder. A caller that has listed the folder can save look-ups by saying so.
    struct Hints {
        bool dot_git = true;
        bool gitignore = true;
    };

    // `folder` is absolute. If it is only part of a checkout, that checkout's rules count.
    // `sources` must outlive this scope and those made from it.
    static GitScope at_top(const std::string& folder, const IgnoreSources& sources);
    [[nodiscard]] GitScope enter(std::string_view name, Hints hints) const;

    // The checkout that this folder is in, or null.
    [[nodiscard]] const std::shared_ptr<Checkout>& checkout() const { return checkout_; }
    // The checkout whose top this folder is, or null.
    [[nodiscard]] std::shared_ptr<Checkout> own_checkout() const { return in_checkout_.empty() ? checkout_ : nullptr; }
    // Whether the checkout that this folder is in ignores it.
    [[nodiscard]] bool is_ignored() const { return ignored_; }
    // Whether this folder's own .gitignore ends in "*", as in the caches and environments that many tools make.
    [[nodiscard]] bool ignores_itself() const;
    [[nodiscard]] const IndexEntry* index_entry(std::string_view name) const;
    [[nodiscard]] bool tracks(std::string_view name) const { return index_entry(name) != nullptr; }
    [[nodiscard]] bool tracks_below(std::string_view name) const;
    // Whether the rules cover that name, tracked or not.
    [[nodiscard]] bool matches_rules(std::string_view name, bool is_folder) const;
    // Whether the name is ignored and not tracked, or lies in a nested checkout that the outer one leaves out.
    [[nodiscard]] bool leaves_out(std::string_view name, bool is_folder) const;

private:
    struct Rules {
        std::shared_ptr<const Rules> outer;
        std::string folder;  // relative to the checkout
        std::vector<policy::PathPattern> patterns;
    };

    void read_rules(Hints hints);
    void add_rules(const std::optional<std::string>& text);

    const IgnoreSources* sources_ = nullptr;
    std::string folder_;
    std::string in_checkout_;
    std::shared_ptr<Checkout> checkout_;
    std::shared_ptr<const Rules> rules_;
    policy::LetterCase letter_case_ = policy::LetterCase::exact;
    bool ignored_ = false;
    bool checkout_left_out_ = false;
};

// The scopes of a tree's folders, each worked out once. The checkouts are always those on disk, but the .gitignore
// files can be those of the agent's view, or of the tree that a patch would make.
class IgnoreRules {
public:
    // `top_fd` is the open folder `top`.
    IgnoreRules(std::string top, int top_fd, IgnoreSources sources);
    IgnoreRules(const IgnoreRules&) = delete;
    IgnoreRules& operator=(const IgnoreRules&) = delete;

    // These paths are relative to the top.
    const GitScope& scope(std::string_view folder);
    bool leaves_out(std::string_view path, bool is_folder);

private:
    std::string top_;
    int top_fd_;
    IgnoreSources sources_;
    std::map<std::string, GitScope, std::less<>> scopes_;
};

}  // namespace cordon::workspace
