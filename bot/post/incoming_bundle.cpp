#include <set>
#include <span>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/post/incoming.hpp"

namespace cordon::bot {
namespace {

struct Range {
    std::string base;
    std::string tip;

    [[nodiscard]] std::string text() const { return base + ".." + tip; }
};

// Returns the list of heads. `git fetch` would take a bundle's objects unchecked; index-pack checks them.
std::string unpack(std::string_view bundle, const Git& git) {
    const auto header_end = bundle.find("\n\n");
    if (!bundle.starts_with("# v2 git bundle\n") || header_end == std::string_view::npos) fail("the bundle is not one");
    git.run({"index-pack", "--strict", "--stdin", "--fix-thin"}, bundle.substr(header_end + 2));
    const std::string path = git.folder() + "/.git/incoming.bundle";
    write_file(path, bundle);
    return git.run({"bundle", "list-heads", path});
}

std::string tip_of(const Layer& layer, std::string_view heads, const Git& git) {
    for (const std::string_view head : split(heads, '\n')) {
        const std::string id(head.substr(0, head.find(' ')));
        if (!head.ends_with(fmt::format(" refs/heads/pr-{}", layer.number)) || !is_commit_id(id)) continue;
        if (git.line({"cat-file", "-t", id}) == "commit") return id;
    }
    fail("the bundle has no commits for #{}; its changes may all be in its base already", layer.number);
}

bool is_ancestor(const std::string& older, const std::string& newer, const Git& git) {
    return git.attempt({"merge-base", "--is-ancestor", older, newer}).status == 0;
}

std::vector<RawChange> changes_by_commit(const Range& range, const Git& git) {
    return git.changes({"diff-tree", "--stdin", "--no-commit-id", "--root"}, git.run({"rev-list", range.text()}));
}

// A message's "#" comment lines are kept apart, because a rebase may drop them, and adds its own at a conflict.
struct Messages {
    std::multiset<std::string> identities;  // each commit's author and message, without comments or blank lines
    std::set<std::string> comments;
};

Messages messages_in(const Range& range, const Git& git) {
    Messages messages;
    const std::string log = git.run({"log", "-z", "--no-merges", "--format=%an <%ae>%n%B", range.text()});
    for (const std::string_view commit : split(log, '\0')) {
        std::string identity;
        for (const std::string_view line : split(commit, '\n')) {
            if (!identity.empty() && (line.starts_with("# ") || line.starts_with("#\t") || trim(line) == "#")) {
                messages.comments.emplace(trim(line.substr(line.find('#') + 1)));
            } else if (!trim(line).empty()) {
                (identity += trim(line)) += '\n';
            }
        }
        messages.identities.insert(identity);
    }
    return messages;
}

// Returns the comment lines that git itself may write: its fixed lines, and the paths that either side changed.
std::set<std::string> comments_by_git(const Range& before, const Range& after, const Git& git) {
    std::set<std::string> comments{"", "------------------------ >8 ------------------------",
                                   "Do not modify or remove the line above.", "Everything below it will be ignored.",
                                   "Conflicts:"};
    for (const RawChange& change : changes_by_commit(before, git)) comments.insert(change.path);
    for (const RawChange& change : git.changes({"diff-tree", before.base, after.base})) comments.insert(change.path);
    return comments;
}

// Refuses new messages and authors: a message can close issues, even from a "#" line, and an author can be forged.
void check_commits(const Range& before, const Range& after, const Git& git) {
    if (!git.line({"rev-list", "--merges", after.text()}).empty()) fail("the rebased branch holds a merge");
    Messages known = messages_in(before, git);
    known.comments.merge(comments_by_git(before, after, git));
    const Messages found = messages_in(after, git);
    if (!std::ranges::includes(known.identities, found.identities) ||
        !std::ranges::includes(known.comments, found.comments)) {
        fail("the rebased branch holds a commit, author or message that the old one did not");
    }
}

// Has git merge the old changes onto the new base. Returns the paths that conflict, or where the bundle differs.
std::set<std::string> judged_paths(const Range& before, const Range& after, const workspace::PathRules& rules,
                                   const Git& git) {
    const auto on_old_base = [&](const std::string& commit) {
        return git.line({"commit-tree", "-m", "side", "-p", before.base, commit + "^{tree}"});
    };
    const Finished merged = git.attempt({"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z",
                                         on_old_base(after.base), on_old_base(before.tip)});
    if (merged.status > 1) fail("git merge-tree failed; the bot needs git 2.38 or later: {}", trim(merged.err));
    const auto fields = split(merged.out, '\0');

    std::set<std::string> judged;
    const auto add = [&](const std::string& path, bool is_link) {
        if (rules.protects(path, is_link))
            fail("the rebase would change the protected path {}; a person must do it", path);
        judged.insert(path);
    };
    for (const std::string_view conflict : std::span(fields).subspan(1)) {
        if (!conflict.empty()) add(std::string(conflict), false);
    }
    for (const RawChange& change : git.changes({"diff-tree", std::string(fields.front()), after.tip})) {
        if (change.new_mode == "160000")
            fail("the rebase would move the submodule {}; a person must do it", change.path);
        add(change.path, change.is_link());
    }
    return judged;
}

// Checks every commit, since one could add a protected change that a later one removes, and merging can keep both.
void check_protected_on_the_way(const Range& before, const Range& after, const workspace::PathRules& rules,
                                const Git& git) {
    std::set<std::string> known;
    const auto version = [](const RawChange& change) { return change.new_mode + change.new_id + change.path; };
    for (const RawChange& change : changes_by_commit(before, git)) known.insert(version(change));
    for (const RawChange& change : git.changes({"diff-tree", after.base, after.tip})) known.insert(version(change));
    for (const RawChange& change : changes_by_commit(after, git)) {
        if (rules.protects(change.path, change.is_link()) && !known.contains(version(change))) {
            fail("a rebased commit changes the protected path {}; a person must do it", change.path);
        }
    }
}

}  // namespace

std::vector<RebasedLayer> layers_in(std::string_view bundle, const Stack& stack, const workspace::PathRules& rules,
                                    const Git& git) {
    const std::string heads = unpack(bundle, git);
    std::vector<RebasedLayer> layers;
    for (const Layer& layer : stack.layers) {
        const Range before{layer.old_base, layer.head};
        const std::string tip = tip_of(layer, heads, git);
        // The base branch may have moved since analyze ran, so accept any commit of it that is not behind the old base.
        const Range after{layer.parent ? layers.at(*layer.parent).move.to : git.line({"merge-base", stack.onto, tip}),
                          tip};
        if (!is_ancestor(after.base, tip, git) || after.base == tip ||
            !is_ancestor(git.line({"merge-base", stack.onto, layer.head}), after.base, git)) {
            fail("the bundle's branch for #{} is not on its base", layer.number);
        }
        RebasedLayer rebased{layer.number, {layer.branch, layer.head, tip}};
        rebased.base = after.base;
        if (!layer.parent && layer.base_branch != stack.onto_branch) rebased.new_base_branch = stack.onto_branch;
        if (tip != layer.head) {
            check_commits(before, after, git);
            const auto judged = judged_paths(before, after, rules, git);
            rebased.judged.assign(judged.begin(), judged.end());
            check_protected_on_the_way(before, after, rules, git);
        }
        layers.push_back(std::move(rebased));
    }
    return layers;
}

}  // namespace cordon::bot
