#include "workspace/apply/check_commits.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/rules/symlinks.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t most_commits = 10'000;
constexpr std::string_view submodule_mode = "160000";

class CommitJudge {
public:
    CommitJudge(const Quarantine& git, LockedTree& locked, bool forced) : git_(git), locked_(locked), forced_(forced) {}

    // The log holds each commit's id, and then ":MODE MODE ID ID LETTER" and a path for each of its changes.
    void judge_log(const std::string& log) {
        const auto fields = split(log, '\0');
        for (std::size_t at = 0; at < fields.size(); ++at) {
            const std::string_view field = trim(fields[at]);
            if (!field.starts_with(':')) {
                judge_whole_tree();
                commit_ = field;
                continue;
            }
            const auto words = split(field.substr(1), ' ');
            if (words.size() != 5 || ++at == fields.size()) fail("git's account of the commits cannot be read");
            judge_change(std::string(fields[at]), words[0], words[1]);
        }
        judge_whole_tree();
    }

private:
    void require(std::string_view path, const Ruling& ruling) const {
        if (ruling.fate == Fate::accepted) return;
        fail(
            "the commit {:.12} may not change {}: {}. No branch was made; without --branch, you get the edits as a "
            "patch",
            commit_, printable(path), ruling.reason);
    }

    void judge_change(const std::string& path, std::string_view old_mode, std::string_view new_mode) {
        if (!is_clean_path(path)) require(path, {Fate::dropped, "not a plain path"});
        if (old_mode == submodule_mode || new_mode == submodule_mode) require(path, {Fate::dropped, "a submodule"});
        const Proposal change{path, version_from(old_mode, "").mode, version_from(new_mode, "").mode};
        require(path, locked_.judge().rule_without_ignore_rules(change));
        const bool is_link = change.new_mode == FileMode::symlink;
        StartingTree& tree = locked_.tree();
        if (change.adds() && !forced_ && (tree.leaves_out(path, false) || (is_link && tree.leaves_out(path, true))))
            require(path, {Fate::dropped, "git ignores it, so that takes --force"});
        if (is_link || change.old_mode == FileMode::symlink) links_.insert(path);
        for (std::string_view at = path; !at.empty() && change.adds(); at = parent_of(at)) {
            if (is_repository_marker(name_of(at))) marked_folders_.emplace(parent_of(at));
        }
    }

    void judge_whole_tree() {
        if (links_.empty() && marked_folders_.empty()) return;
        const auto files = versions_in(git_, commit_);
        if (files.empty()) fail("the commit {:.12} is too large to check", commit_);
        for (const std::string& folder : std::exchange(marked_folders_, {})) {
            const auto has = [&](std::string_view name) {
                const std::string path = child_of(folder, name);
                const auto below = files.lower_bound(path + '/');
                return files.contains(path) || (below != files.end() && below->first.starts_with(path + '/'));
            };
            if (looks_like_git_folder(has)) require(folder, {Fate::dropped, new_repository_reason});
        }
        if (!links_.empty()) judge_links(files);
        links_.clear();
    }

    // A changed link can also turn an old one, which leads through it, out of the workspace.
    void judge_links(const std::map<std::string, Version>& files) {
        const auto link_at = [&](const std::string& path) -> std::optional<std::string> {
            const auto file = files.find(path);
            if (file == files.end() || file->second.mode != FileMode::symlink) return std::nullopt;
            const auto [target, is_new] = targets_.try_emplace(file->second.id);
            if (is_new) target->second = git_.ask({"cat-file", "blob", file->second.id}).value_or("/");
            return target->second;
        };
        for (const auto& [path, version] : files) {
            if (version.mode != FileMode::symlink) continue;
            const FollowedPath route = follow_path(path, link_at);
            if (std::ranges::any_of(route.links, [&](const std::string& link) { return links_.contains(link); }))
                require(path, judge_route(route, locked_.rules(),
                                          [&](const std::string& stop) { return files.contains(stop); }));
        }
    }

    const Quarantine& git_;
    LockedTree& locked_;
    bool forced_;
    std::string commit_;
    std::set<std::string> links_;
    std::set<std::string> marked_folders_;
    std::map<std::string, std::string> targets_;  // by id
};

}  // namespace

std::size_t check_commits(const Quarantine& git, const std::string& range, LockedTree& tree, bool forced) {
    const auto commits = git.ask({"rev-list", "--parents", "--stdin"}, range);
    const auto lines = lines_of(commits);
    if (lines.size() > most_commits) fail("the branch would have more than {} new commits", most_commits);
    for (const std::string& line : lines) {
        if (std::ranges::count(line, ' ') > 2)
            fail("the commit {:.12} merges more than two, which cannot be checked", line);
    }
    const auto log = git.ask({"log", "--format=%H", "--raw", "-z", "--no-abbrev", "--no-renames", "--root",
                              "--ignore-submodules=none", "--diff-merges=remerge", "--stdin"},
                             range);
    if (!commits || !log) fail("git cannot read the agent's commits; --branch needs git 2.36 or newer");
    CommitJudge(git, tree, forced).judge_log(*log);
    return lines.size();
}

}  // namespace cordon::workspace
