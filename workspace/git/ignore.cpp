#include "workspace/git/ignore.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

std::optional<std::string> gitignore_on_disk(const std::string& folder) {
    // The path is opened from the root, so that no symlink is followed in any part of it.
    const Fd root = open_file("/", O_PATH | O_DIRECTORY);
    return read_plain(root.get(), child_of(folder.substr(1), ".gitignore"), limits::settings_bytes);
}

GitScope GitScope::at_top(const std::string& folder, const IgnoreSources& sources) {
    GitScope alone;
    alone.sources_ = &sources;
    alone.folder_ = folder;
    alone.read_rules({});
    if (alone.checkout_) return alone;

    for (std::string_view above = parent_of(folder); !above.empty(); above = parent_of(above)) {
        const auto checkout = Checkout::at(std::string(above));
        if (!checkout) continue;
        // An outer checkout that tracks nothing in this folder, such as one for a home's dotfiles, does not count.
        const std::string_view way_down = *relative_to(above, folder);
        if (!checkout->tracked().has_below(way_down)) break;
        GitScope scope = at_top(checkout->top(), sources);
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
        const CallerSettings settings(sources_->environment, checkout_.get());
        letter_case_ = settings.ignores_letter_case() ? policy::LetterCase::any : policy::LetterCase::exact;
        add_rules(settings.ignore_rules(CallerSettings::Reader::cordon));
        add_rules(read_following(checkout_->common_folder() + "/info/exclude", limits::settings_bytes));
    }
    if (hints.gitignore && !ignored_) add_rules(sources_->read_gitignore(folder_));
}

void GitScope::add_rules(const std::optional<std::string>& text) {
    if (text)
        rules_ = std::make_shared<Rules>(Rules{rules_, in_checkout_, policy::parse_patterns(*text, letter_case_)});
}

bool GitScope::ignores_itself() const {
    if (!rules_ || rules_->folder != in_checkout_ || rules_->patterns.empty()) return false;
    const policy::PathPattern& last = rules_->patterns.back();
    return !last.is_exception() && last.matches(".gitignore", false) && last.matches("any other name", false);
}

const IndexEntry* GitScope::index_entry(std::string_view name) const {
    return checkout_ ? checkout_->tracked().find(child_of(in_checkout_, name)) : nullptr;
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

IgnoreRules::IgnoreRules(std::string top, int top_fd, IgnoreSources sources)
    : top_(std::move(top)), top_fd_(top_fd), sources_(std::move(sources)) {}

const GitScope& IgnoreRules::scope(std::string_view folder) {
    if (const auto known = scopes_.find(folder); known != scopes_.end()) return known->second;
    if (folder.empty()) return scopes_.emplace("", GitScope::at_top(top_, sources_)).first->second;
    const bool on_disk = is_folder(status_of(top_fd_, std::string(folder)));
    return scopes_.emplace(folder, scope(parent_of(folder)).enter(name_of(folder), {.dot_git = on_disk})).first->second;
}

bool IgnoreRules::leaves_out(std::string_view path, bool is_folder) {
    return scope(parent_of(path)).leaves_out(name_of(path), is_folder);
}

}  // namespace cordon::workspace
