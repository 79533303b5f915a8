#include "workspace/checkout.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "workspace/digests.hpp"
#include "workspace/files.hpp"
#include "workspace/limits.hpp"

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

std::string Checkout::read_index() const {
    return read_following(git_folder_ + "/index", limits::index_bytes).value_or("");
}

const TrackedPaths& Checkout::tracked() {
    if (!tracked_) tracked_.emplace(read_index(), id_bytes(), git_folder_);
    return *tracked_;
}

GitScope GitScope::at_top(const std::string& folder) {
    GitScope alone;
    alone.folder_ = folder;
    alone.read_rules({});
    if (alone.checkout_) return alone;

    for (std::string_view above = parent_of(folder); !above.empty(); above = parent_of(above)) {
        const auto checkout = Checkout::at(std::string(above));
        if (!checkout) continue;
        // A checkout that tracks nothing here, such as one of a home's dotfiles, has no say.
        const std::string_view way_down = *relative_to(above, folder);
        if (!checkout->tracked().has_below(way_down)) break;
        GitScope scope = at_top(checkout->top());
        scope.checkout_ = checkout;
        for (const std::string_view name : split(way_down, '/')) scope = scope.enter(name, {});
        scope.ignored_ = false;
        return scope;
    }
    return alone;
}

GitScope GitScope::enter(std::string_view name, Hints hints) const {
    GitScope inner = *this;
    inner.folder_ = child_of(folder_, name);
    inner.in_checkout_ = child_of(in_checkout_, name);
    inner.ignored_ = matches_rules(name, true);
    inner.read_rules(hints);
    if (inner.checkout_ != checkout_) inner.checkout_left_out_ = leaves_out(name, true);
    return inner;
}

void GitScope::read_rules(Hints hints) {
    if (auto checkout = hints.dot_git ? Checkout::at(folder_) : nullptr) {
        checkout_ = std::move(checkout);
        in_checkout_.clear();
        rules_ = nullptr;
        ignored_ = false;
        add_rules(read_following(checkout_->common_folder() + "/info/exclude", limits::settings_bytes));
    }
    if (!hints.gitignore || ignored_) return;
    const Fd folder(::open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (folder) add_rules(read_plain(folder.get(), ".gitignore", limits::settings_bytes));
}

void GitScope::add_rules(const std::optional<std::string>& text) {
    if (text) rules_ = std::make_shared<Rules>(Rules{rules_, in_checkout_, policy::parse_patterns(*text)});
}

bool GitScope::tracks(std::string_view name) const {
    return checkout_ && checkout_->tracked().has(child_of(in_checkout_, name));
}

bool GitScope::tracks_below(std::string_view name) const {
    return checkout_ && checkout_->tracked().has_below(child_of(in_checkout_, name));
}

bool GitScope::matches_rules(std::string_view name, bool is_folder) const {
    if (ignored_) return true;
    const std::string path = child_of(in_checkout_, name);
    for (const Rules* rules = rules_.get(); rules != nullptr; rules = rules->outer.get()) {
        const std::string_view below = *relative_to(rules->folder, path);
        for (auto pattern = rules->patterns.rbegin(); pattern != rules->patterns.rend(); ++pattern) {
            if (pattern->matches(below, is_folder)) return !pattern->is_exception();
        }
    }
    return false;
}

bool GitScope::leaves_out(std::string_view name, bool is_folder) const {
    if (checkout_left_out_) return true;
    return matches_rules(name, is_folder) && !tracks(name) && !(is_folder && tracks_below(name));
}

}  // namespace cordon::workspace
