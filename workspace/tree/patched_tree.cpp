#include "workspace/tree/patched_tree.hpp"

#include <dirent.h>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/rules/symlinks.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

template <typename Change>
bool drop_at_and_below(const std::map<std::string_view, Change*>& changes, const std::string& top) {
    bool changed = false;
    for (auto at = changes.lower_bound(top); at != changes.end() && at->first.starts_with(top); ++at) {
        if (!relative_to(top, at->first)) continue;
        at->second->ruling = {Fate::dropped, new_repository_reason};
        changed = true;
    }
    return changed;
}

}  // namespace

PatchedTree::PatchedTree(StartingTree& tree, const Proposals& proposals) : tree_(tree), proposals_(proposals) {
    const auto write = [&](std::string_view path) {
        while (!path.empty() && written_.insert(path).second) path = parent_of(path);
    };
    for (Proposal* proposal : proposals.files) {
        if (!proposal->is_accepted()) continue;
        accepted_[proposal->path] = proposal;
        if (!proposal->deletes()) write(proposal->path);
    }
    for (FolderProposal* folder : proposals.folders) {
        if (folder->ruling.fate != Fate::accepted || tree_.is_folder(folder->path)) continue;
        folders_[folder->path] = folder;
        write(folder->path);
    }
}

// A file that `git status` does not show could poison a later step unseen.
bool PatchedTree::drop_ignored() {
    IgnoreRules rules = tree_.rules_with([&](const std::string& path) -> std::optional<std::string> {
        const auto found = accepted_.find(path);
        if (found == accepted_.end()) return read_plain(tree_.fd(), path, limits::settings_bytes);
        const bool is_file = !found->second->deletes() && found->second->new_mode != FileMode::symlink;
        return is_file ? std::optional(found->second->new_text) : std::nullopt;
    });
    bool changed = false;
    const auto drop_if_ignored = [&](std::string_view path, bool is_folder, Ruling& ruling) {
        if (!rules.leaves_out(path, is_folder) || (proposals_.forced && !tree_.leaves_out(path, is_folder))) return;
        ruling = Ruling::ignored();
        changed = true;
    };
    const std::set<const Proposal*> moved = moved_while_tracked();
    for (const auto& [path, proposal] : accepted_) {
        if (!proposal->adds() || moved.contains(proposal)) continue;
        drop_if_ignored(path, false, proposal->ruling);
        // Git's pattern "node_modules/" does not match a symlink of that name, but Node would follow such a link.
        if (proposal->new_mode == FileMode::symlink) drop_if_ignored(path, true, proposal->ruling);
    }
    for (const auto& [path, folder] : folders_) drop_if_ignored(path, true, folder->ruling);
    return changed;
}

// Finds the moves of files that git tracks although its rules ignore them. So that a move cannot be used to plant a
// file, the file must keep its content and its ending, and must not go into an existing ignored folder.
std::set<const Proposal*> PatchedTree::moved_while_tracked() const {
    std::multimap<std::pair<std::string_view, std::string_view>, std::string_view> sources;
    for (const auto& [path, proposal] : accepted_) {
        if (!proposal->deletes() || !tree_.ignores(path)) continue;
        sources.emplace(std::pair(std::string_view(proposal->old_id), ending_of(path)), path);
    }
    std::set<const Proposal*> moved;
    for (const auto& [path, proposal] : accepted_) {
        const auto source = proposal->adds() ? sources.find({proposal->new_id, ending_of(path)}) : sources.end();
        if (source == sources.end() || proposal->new_mode == FileMode::symlink) continue;
        std::string folder(parent_of(path));
        while (!tree_.is_folder(folder)) folder = std::string(parent_of(folder));
        if (!folder.empty() && tree_.leaves_out(folder, true)) continue;
        sources.erase(source);
        moved.insert(proposal);
    }
    return moved;
}

// Git obeys the configuration of a bare repository as soon as someone runs it in that folder.
bool PatchedTree::drop_new_repositories() {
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
        changed |= drop_at_and_below(accepted_, top);
        changed |= drop_at_and_below(folders_, top);
    }
    return changed;
}

bool PatchedTree::drop_stray_symlinks(const PathRules& rules) {
    const auto link_at = [&](const std::string& path) -> std::optional<std::string> {
        const auto found = accepted_.find(path);
        if (found == accepted_.end()) return tree_.link_at(path);
        if (found->second->new_mode != FileMode::symlink) return std::nullopt;
        return found->second->new_text;
    };
    const auto judge = [&](const FollowedPath& route) {
        return judge_route(route, rules, [&](const std::string& path) { return tree_.tracks(path); });
    };
    bool any_link = false;
    bool changed = false;
    for (Proposal* each : proposals_.files) {
        Proposal& proposal = *each;
        if (proposal.new_mode != FileMode::symlink || proposal.ruling.fate == Fate::dropped) continue;
        any_link = true;
        Ruling ruling = judge(follow_path(proposal.path, [&](const std::string& path) {
            return path == proposal.path ? proposal.new_text : link_at(path);
        }));
        if (ruling.fate == Fate::accepted) continue;
        proposal.ruling = std::move(ruling);
        changed = true;
    }
    if (changed || !any_link) return changed;

    // A new link "d -> ." is harmless itself, but makes an existing "x -> d/../secret" lead out of the tree.
    for (const std::string& old_link : tree_.listing().data().symlinks) {
        const FollowedPath route = follow_path(old_link, link_at);
        if (judge(route).fate == Fate::accepted) continue;
        for (const std::string& link : route.links) {
            if (!accepted_.contains(link)) continue;
            accepted_[link]->ruling = {Fate::dropped, "symlink that turns another one out of the workspace",
                                       Ground::stray_symlink};
            changed = true;
        }
    }
    return changed;
}

bool PatchedTree::withhold_blocked() {
    bool changed = false;
    const auto withhold_if_blocked = [&](const std::string& path, bool is_folder, Ruling& ruling) {
        const auto blocker = what_blocks(path, is_folder);
        if (!blocker) return;
        ruling = {Fate::withheld, "it would replace " + printable(*blocker) + ", which stays"};
        changed = true;
    };
    for (const auto& [path, proposal] : accepted_) {
        if (proposal->adds()) withhold_if_blocked(proposal->path, false, proposal->ruling);
    }
    for (const auto& [path, folder] : folders_) withhold_if_blocked(folder->path, true, folder->ruling);
    return changed;
}

bool PatchedTree::is_deleted(std::string_view path) const {
    const auto found = accepted_.find(path);
    return found != accepted_.end() && found->second->deletes();
}

std::optional<std::string> PatchedTree::what_blocks(const std::string& path, bool is_folder) const {
    for (std::string at = path; !at.empty(); at = std::string(parent_of(at))) {
        const auto status = tree_.status(at);
        if (!status) continue;
        if (S_ISDIR(status->st_mode)) return at == path && !is_folder ? survivor_below(path) : std::nullopt;
        return is_deleted(at) ? std::nullopt : std::optional(at);
    }
    return std::nullopt;
}

std::optional<std::string> PatchedTree::survivor_below(const std::string& folder) const {
    const Fd opened = open_folder(tree_.fd(), folder);
    if (!opened) return folder;
    for (const FolderEntry& entry : list_folder(opened.get())) {
        std::string path = child_of(folder, entry.name);
        if (entry.type != DT_DIR && !is_deleted(path)) return path;
        if (auto survivor = entry.type == DT_DIR ? survivor_below(path) : std::nullopt) return survivor;
    }
    return std::nullopt;
}

}  // namespace cordon::workspace
