#include "workspace/judge.hpp"

#include <dirent.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "workspace/files.hpp"
#include "workspace/symlinks.hpp"

namespace cordon::workspace {
namespace {

constexpr const char* ignored_reason = "ignored by git";

bool is_repository_marker(std::string_view name) {
    return name == "HEAD" || name == "commondir" || name == "objects" || name == "refs";
}

// The starting tree with the accepted proposals laid over it. Each check says whether it took one back.
class Outcome {
public:
    Outcome(StartingTree& tree, std::vector<Proposal>& proposals) : tree_(tree), proposals_(proposals) {
        for (Proposal& proposal : proposals) {
            if (proposal.ruling.fate != Fate::accepted) continue;
            accepted_[proposal.path] = &proposal;
            if (proposal.new_mode == FileMode::absent) continue;
            for (std::string_view path = proposal.path; !path.empty() && written_.insert(path).second;) {
                path = parent_of(path);
            }
        }
    }

    // Git obeys the configuration of a bare repository as soon as someone runs it in that folder.
    bool drop_new_repositories() {
        std::set<std::string> doomed;
        for (const std::string_view path : written_) {
            if (!is_repository_marker(name_of(path))) continue;
            const std::string folder(parent_of(path));
            const bool repository = looks_like_git_folder([&](std::string_view name) {
                return written_.contains(child_of(folder, name)) || tree_.status(child_of(folder, name));
            });
            if (repository) doomed.emplace(tree_.is_folder(folder) ? path : folder);
        }
        bool changed = false;
        for (const std::string& top : doomed) {
            for (auto at = accepted_.lower_bound(top); at != accepted_.end() && at->first.starts_with(top); ++at) {
                if (!relative_to(top, at->first)) continue;
                at->second->ruling = {Fate::dropped, new_repository_reason};
                changed = true;
            }
        }
        return changed;
    }

    bool drop_stray_symlinks(const PathRules& rules) {
        const auto link_at = [&](const std::string& path) -> std::optional<std::string> {
            const auto found = accepted_.find(path);
            if (found == accepted_.end()) return tree_.link_at(path);
            if (found->second->new_mode != FileMode::symlink) return std::nullopt;
            return found->second->link_target;
        };
        const auto judge = [&](const Route& route) {
            return judge_route(route, rules, [&](const std::string& path) { return tree_.tracks(path); });
        };
        bool any_link = false;
        bool changed = false;
        for (Proposal& proposal : proposals_) {
            if (proposal.new_mode != FileMode::symlink || proposal.ruling.fate == Fate::dropped) continue;
            any_link = true;
            Ruling ruling = judge(follow_path(proposal.path, [&](const std::string& path) {
                return path == proposal.path ? proposal.link_target : link_at(path);
            }));
            if (ruling.fate == Fate::accepted) continue;
            proposal.ruling = std::move(ruling);
            changed = true;
        }
        if (changed || !any_link) return changed;

        // A new link "d -> ." leads nowhere bad, but turns an old "x -> d/../secret" outward.
        for (const std::string& old_link : tree_.listing().symlinks()) {
            const Route route = follow_path(old_link, link_at);
            if (judge(route).fate == Fate::accepted) continue;
            for (const std::string& link : route.links) {
                if (!accepted_.contains(link)) continue;
                accepted_[link]->ruling = {Fate::dropped, "symlink that turns another one out of the workspace"};
                changed = true;
            }
        }
        return changed;
    }

    bool withhold_blocked() {
        bool changed = false;
        for (const auto& [path, proposal] : accepted_) {
            if (proposal->old_mode != FileMode::absent) continue;
            if (const auto blocker = what_blocks(proposal->path)) {
                proposal->ruling = {Fate::withheld, "it would replace " + printable(*blocker) + ", which stays"};
                changed = true;
            }
        }
        return changed;
    }

private:
    [[nodiscard]] bool is_deleted(std::string_view path) const {
        const auto found = accepted_.find(path);
        return found != accepted_.end() && found->second->new_mode == FileMode::absent;
    }

    [[nodiscard]] std::optional<std::string> what_blocks(const std::string& path) const {
        for (std::string at = path; !at.empty(); at = std::string(parent_of(at))) {
            const auto status = tree_.status(at);
            if (!status) continue;
            if (S_ISDIR(status->st_mode)) return at == path ? survivor_below(path) : std::nullopt;
            return is_deleted(at) ? std::nullopt : std::optional(at);
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<std::string> survivor_below(const std::string& folder) const {
        const Fd opened = open_folder(tree_.fd(), folder);
        if (!opened) return folder;
        for (const FolderEntry& entry : list_folder(opened.get())) {
            std::string path = child_of(folder, entry.name);
            if (entry.type != DT_DIR && !is_deleted(path)) return path;
            if (auto survivor = entry.type == DT_DIR ? survivor_below(path) : std::nullopt) return survivor;
        }
        return std::nullopt;
    }

    StartingTree& tree_;
    std::vector<Proposal>& proposals_;
    std::map<std::string_view, Proposal*> accepted_;
    std::set<std::string_view> written_;  // with their parents
};

}  // namespace

Judge::Judge(StartingTree& tree, const PathRules& rules) : tree_(tree), rules_(rules) {
    find_indirectly_protected();
}

// With "CLAUDE.md -> docs/agents.md", editing the one is editing the other.
void Judge::find_indirectly_protected() {
    std::vector<std::string> waiting = tree_.listing().obeyed();
    std::set<std::string> other_links;
    for (const std::string& link : tree_.listing().symlinks()) {
        if (rules_.protects(link, true)) {
            waiting.push_back(link);
        } else {
            other_links.insert(link);
        }
    }
    const auto link_at = [&](const std::string& stop) { return tree_.link_at(stop); };
    while (!waiting.empty()) {
        const Route route = follow_path(waiting.back(), link_at, tree_.path());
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
    for (std::string_view at = path; !at.empty(); at = parent_of(at)) {
        if (indirectly_protected_.contains(at)) return true;
    }
    const auto below = indirectly_protected_.lower_bound(path + '/');
    return is_link && below != indirectly_protected_.end() && below->starts_with(path + '/');
}

std::optional<Ruling> Judge::rule_on_folder(const std::string& path) {
    auto ruling = rules_.never_carried(path, false, true);
    if (ruling && !rules_.hidden().may_except_below(path) &&
        (rules_.never_carried(path, true, true) || !tree_.tracks_below(path))) {
        return ruling;
    }
    if (tree_.leaves_out(path, true)) return Ruling{Fate::dropped, ignored_reason};
    return std::nullopt;
}

Ruling Judge::rule_on_path(const Proposal& proposal) {
    const std::string& path = proposal.path;
    const bool is_link = proposal.old_mode == FileMode::symlink || proposal.new_mode == FileMode::symlink;
    // Asked only where it matters, since the answer means reading the index.
    const bool tracked = rules_.hidden().cover(path, is_link) == policy::Cover::by_default && tree_.tracks(path);
    Ruling ruling = rules_.judge(path, tracked, is_link);
    if (ruling.fate == Fate::dropped) return ruling;
    // To git "node_modules/" does not cover a symlink of that name, but Node would follow one.
    if (tree_.leaves_out(path, false) || (is_link && tree_.leaves_out(path, true))) {
        return {Fate::dropped, ignored_reason};
    }
    if (ruling.fate == Fate::accepted && protects_indirectly(path, is_link)) {
        return {Fate::withheld, "protected: git obeys it, or a protected symlink leads to it"};
    }
    return ruling;
}

void Judge::rule_on_whole(std::vector<Proposal>& proposals) {
    // Taking one back can upset another. Only a made-up chain of symlinks needs more than a few rounds.
    constexpr int patient_rounds = 16;
    for (int round = 0;; ++round) {
        for (Proposal& proposal : proposals) {
            if (round == patient_rounds && proposal.new_mode == FileMode::symlink) {
                proposal.ruling = {Fate::dropped, "symlinks too tangled to check"};
            }
        }
        Outcome outcome(tree_, proposals);
        if (!outcome.drop_new_repositories() && !outcome.drop_stray_symlinks(rules_) && !outcome.withhold_blocked()) {
            return;
        }
    }
}

}  // namespace cordon::workspace
