#include "workspace/rules/judge.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "workspace/rules/symlinks.hpp"
#include "workspace/tree/files.hpp"
#include "workspace/tree/patched_tree.hpp"

namespace cordon::workspace {
namespace {

constexpr const char* indirect_reason =
    "protected: git obeys it, or a protected file points to it; --protect '!PATH' lifts that";

}  // namespace

bool Proposal::needs_text() const {
    return new_mode == FileMode::symlink || name_of(path) == ".gitignore";
}

Judge::Judge(StartingTree& tree, const PathRules& rules) : tree_(tree), rules_(rules) {
    find_indirectly_protected();
    pointed_at_ = policy::parse_patterns(join(tree_.listing().data().obeyed_patterns, "\n"));
}

// Protects the targets of protected symlinks: given "CLAUDE.md -> docs/agents.md", editing the target edits CLAUDE.md.
void Judge::find_indirectly_protected() {
    std::vector<std::string> waiting = tree_.listing().data().obeyed;
    std::set<std::string> other_links;
    for (const std::string& link : tree_.listing().data().symlinks) {
        if (rules_.protects(link, true)) {
            waiting.push_back(link);
        } else {
            other_links.insert(link);
        }
    }
    const auto link_at = [&](const std::string& stop) { return tree_.link_at(stop); };
    while (!waiting.empty()) {
        const FollowedPath route = follow_path(waiting.back(), link_at, tree_.path());
        waiting.pop_back();
        indirectly_protected_.insert(route.links.begin(), route.links.end());
        if (!route.end || route.end->empty()) continue;
        indirectly_protected_.insert(*route.end);
        // A folder that has just become protected may hold more symlinks.
        const std::string inside = *route.end + '/';
        for (auto link = other_links.lower_bound(inside); link != other_links.end() && link->starts_with(inside);) {
            waiting.push_back(std::move(other_links.extract(link++).value()));
        }
    }
}

bool Judge::protects_indirectly(const std::string& path, bool is_link) const {
    if (rules_.is_unprotected_by_policy(path)) return false;
    for (std::string_view at = path; !at.empty(); at = parent_of(at)) {
        if (indirectly_protected_.contains(at)) return true;
    }
    const auto covers_it = [&](const policy::PathPattern& pattern) { return pattern.matches(path, false); };
    if (std::ranges::any_of(pointed_at_, covers_it)) return true;
    const auto below = indirectly_protected_.lower_bound(path + '/');
    return is_link && below != indirectly_protected_.end() && below->starts_with(path + '/');
}

std::optional<Ruling> Judge::rule_out_folder(const std::string& path) {
    auto ruling = rules_.never_carried(path, false, true);
    if (!ruling || rules_.hidden().may_except_below(path)) return std::nullopt;
    return rules_.never_carried(path, true, true) || !tree_.tracks_below(path) ? ruling : std::nullopt;
}

Ruling Judge::rule_on_folder(const std::string& path) {
    const bool tracked = rules_.hidden().cover(path, true) == policy::Cover::by_default && tree_.tracks_below(path);
    if (auto ruling = rules_.never_carried(path, tracked, true)) return std::move(*ruling);
    if (rules_.protects_folder(path)) return {Fate::withheld, "protected path"};
    if (!rules_.is_editable(path, true)) return {Fate::withheld, not_editable_reason};
    if (protects_indirectly(path, false)) return {Fate::withheld, indirect_reason};
    return {};
}

Ruling Judge::rule_without_ignore_rules(const Proposal& proposal) {
    const std::string& path = proposal.path;
    const bool is_link = proposal.old_mode == FileMode::symlink || proposal.new_mode == FileMode::symlink;
    // The index is slow to read, so it is consulted only for a path that is hidden by default.
    const bool tracked = rules_.hidden().cover(path, is_link) == policy::Cover::by_default && tree_.tracks(path);
    Ruling ruling = rules_.judge(path, tracked, is_link);
    if (ruling.fate == Fate::accepted && protects_indirectly(path, is_link)) return {Fate::withheld, indirect_reason};
    return ruling;
}

Ruling Judge::rule_on_file(const Proposal& proposal) {
    Ruling ruling = rule_without_ignore_rules(proposal);
    if (ruling.fate == Fate::dropped || proposal.adds()) return ruling;
    const bool is_link = proposal.old_mode == FileMode::symlink || proposal.new_mode == FileMode::symlink;
    const bool ignored = tree_.leaves_out(proposal.path, false) || (is_link && tree_.leaves_out(proposal.path, true));
    return ignored ? Ruling::ignored() : ruling;
}

bool Judge::rule_on_whole(const Proposals& proposals) {
    // Rejecting one proposal can make another unsafe. Only a contrived chain of symlinks needs many rounds.
    constexpr int most_rounds_for_symlinks = 16;
    for (int round = 0;; ++round) {
        for (Proposal* proposal : proposals.files) {
            if (round == most_rounds_for_symlinks && proposal->new_mode == FileMode::symlink) {
                proposal->ruling = {Fate::dropped, "symlinks too tangled to check"};
            }
        }
        PatchedTree patched(tree_, proposals);
        if (!patched.drop_ignored() && !patched.drop_new_repositories() && !patched.drop_stray_symlinks(rules_) &&
            !patched.withhold_blocked()) {
            return round > 0;
        }
    }
}

}  // namespace cordon::workspace
