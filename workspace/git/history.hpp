#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/git/commits.hpp"
#include "workspace/git/index.hpp"
#include "workspace/git/quarantine.hpp"
#include "workspace/patch/patch.hpp"

// What a run did with git. None of it comes back, so whatever the run left only there would be lost.
namespace cordon::workspace {

// A change that is in a stash, or under a branch or tag that the run did not end on.
struct Parked {
    Version version;
    std::string place;  // such as "a stash" or "the branch NAME"
};

// Paths here are relative to the workspace.
struct NewCommits {
    bool readable = true;
    std::string started_on;  // HEAD's commit before the run and after it; both are empty if no ref was written
    std::string head;
    std::string known;  // a line "^ID" for each commit that a ref or a log named before the run
    // Names the branch or commit that the run ended on, if that does not start from the user's checked-out commit.
    std::optional<std::string> ended_on;
    std::multimap<std::string, Parked> parked;       // a path's last version in each place, the newest stash first
    std::map<std::string, std::string> parked_refs;  // each place's description, by the name of its ref
    // The ids that each path has had in any new commit, even in one that only the reflog still knows.
    std::map<std::string, std::set<std::string>> committed;
};

// What a run did with git in one checkout. Each answer is worked out when it is first needed.
class History {
public:
    History(const CheckoutPlace& place, const Layers& layers, const ScratchGit& git, std::string folder);

    [[nodiscard]] const std::string& top() const { return place_.top; }
    const NewCommits& new_commits();
    // After new_commits(), it has the refs and objects as the run left them.
    Quarantine& quarantine();
    // The folders of the worktrees that the run made, as the agent saw them.
    [[nodiscard]] std::vector<std::string> new_worktrees() const;
    // The index as the run left it, or null if the run did not write it. Its paths start at the checkout's top.
    const TrackedPaths* final_index();
    // Looks the paths up in the commit that was checked out before the run. Call new_commits() first.
    std::map<std::string, Version> in_own_commit(const std::vector<std::string>& paths);
    // The content for each id, or nothing where git does not have it.
    std::vector<std::optional<std::string>> contents(const std::vector<std::string>& ids);

private:
    struct Head {
        std::string id;   // empty before the first commit
        std::string ref;  // "HEAD" if it is detached
    };

    [[nodiscard]] std::optional<std::string> large_file_behind(std::string_view pointer) const;
    Head read_head();
    void read_new_commits(NewCommits& found);
    template <typename Visit>
    bool visit_changes(std::vector<std::string> tips, const std::string& known, Visit visit);

    const CheckoutPlace& place_;
    const Layers& layers_;
    const ScratchGit& git_;
    std::string folder_;
    std::optional<Quarantine> quarantine_;
    std::optional<NewCommits> new_commits_;
    Head own_head_;
    std::optional<TrackedPaths> final_index_;
    bool looked_for_index_ = false;
};

// The history of each checkout in a workspace.
class Histories {
public:
    Histories(const std::vector<CheckoutPlace>& places, const Layers& layers, const ScratchGit& git);

    std::deque<History>& all() { return histories_; }
    // The history of the innermost checkout that holds the path, or null.
    History* of(std::string_view path);
    // The path's entry in an index that the run wrote, or null.
    const IndexEntry* entry_at_end(std::string_view path);
    bool tracks_below_at_end(std::string_view folder);

private:
    std::deque<History> histories_;
};

}  // namespace cordon::workspace
