#include "workspace/collect.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/conflict.hpp"
#include "workspace/differences.hpp"
#include "workspace/digests.hpp"
#include "workspace/files.hpp"
#include "workspace/hunks.hpp"
#include "workspace/limits.hpp"

namespace cordon::workspace {
namespace {

// Drops what does not fit, and says whether all did. Edits come first, then shallow and small files: that keeps the
// agent's own work ahead of a build folder that nobody told git to ignore.
bool fit_within_limits(std::vector<Proposal>& proposals) {
    std::vector<std::tuple<bool, std::ptrdiff_t, std::size_t, Proposal*>> ranked;
    for (Proposal& proposal : proposals) {
        if (proposal.ruling.fate == Fate::dropped) continue;
        const bool edit = proposal.old_mode != FileMode::absent && proposal.new_mode != FileMode::absent;
        ranked.emplace_back(!edit, std::ranges::count(proposal.path, '/'), proposal.bytes, &proposal);
    }
    std::ranges::sort(ranked);
    std::size_t bytes = 0;
    std::size_t paths = 0;
    for (const auto& [later, depth, size, proposal] : ranked) {
        if (paths == limits::changed_paths || bytes + size > limits::changed_bytes) {
            proposal->ruling = {Fate::dropped, "past the limit on a patch's size"};
        } else {
            bytes += size;
            ++paths;
        }
    }
    return paths == ranked.size();
}

// Past a point, naming each dropped path would only flood the audit.
void shorten_dropped(std::vector<audit::Change>& changes) {
    constexpr std::size_t most_named = 1000;
    std::size_t dropped = 0;
    std::erase_if(changes,
                  [&](const audit::Change& change) { return change.fate == "dropped" && ++dropped > most_named; });
    if (dropped <= most_named) return;
    changes.push_back({"...", "modify", "dropped", fmt::format("{} more paths", dropped - most_named)});
}

class PatchMaker {
public:
    PatchMaker(const CollectRequest& request, StartingTree& tree)
        : request_(request), tree_(tree), hunks_(request.scratch, request.search_path) {}

    audit::Change add(const Proposal& proposal) {
        const std::string kind(PatchEntry{.old_mode = proposal.old_mode, .new_mode = proposal.new_mode}.kind());
        if (proposal.ruling.fate == Fate::dropped) return {proposal.path, kind, "dropped", proposal.ruling.reason};
        const bool accepted = proposal.ruling.fate == Fate::accepted;
        Draft& draft = accepted ? accepted_ : withheld_;
        audit::Change change{proposal.path, kind, accepted ? "accepted" : "withheld", proposal.ruling.reason};

        const Side before = read_side(tree_.fd(), proposal.path, proposal.old_mode);
        const Side after = read_side(request_.after, proposal.path, proposal.new_mode);
        // Asked after the read, so that what was read is known to be what the agent started from.
        if (tree_.changed_since(proposal.path, request_.started)) {
            // That is lost, and a difference from what is there now would undo the outside change. Keep the whole file.
            draft.obstacles += format_obstacle(fmt::format("{} {}", proposal.path, outside_reason));
            if (accepted) change.reason = outside_reason;
            if (after.mode == FileMode::absent) change.fate = "dropped";
            add_entry(draft, proposal.path, {}, after);
        } else if (needs_two_entries(before, after)) {
            add_entry(draft, proposal.path, before, {});
            add_entry(draft, proposal.path, {}, after);
        } else {
            add_entry(draft, proposal.path, before, after);
        }
        return change;
    }

    void add_obstacle(std::string_view sentence) { accepted_.obstacles += format_obstacle(sentence); }

    void write() {
        const auto bodies = hunks_.make();
        write_draft(accepted_, bodies, request_.changes_patch, "changes.patch");
        write_draft(withheld_, bodies, request_.withheld_patch, "withheld.patch");
    }

private:
    struct Side {
        FileMode mode = FileMode::absent;
        std::string content;

        [[nodiscard]] std::string id() const { return mode == FileMode::absent ? "" : blob_id(content); }
    };

    struct Draft {
        std::string obstacles;
        std::vector<std::pair<PatchEntry, std::size_t>> entries;  // each with the number of its hunks
    };

    static Side read_side(int root, const std::string& path, FileMode mode) {
        const auto status = mode == FileMode::absent ? std::nullopt : status_of(root, path);
        if (mode_of(status) == FileMode::absent) return {};
        return {mode_of(status), read_content(root, path, *status)};
    }

    // A reader takes a symlink's target from the hunk, which would show only part of one that has many lines.
    static bool needs_two_entries(const Side& before, const Side& after) {
        if (before.mode == FileMode::absent || after.mode == FileMode::absent) return false;
        const bool is_link = after.mode == FileMode::symlink;
        return (before.mode == FileMode::symlink) != is_link || (is_link && contains(after.content, "\n"));
    }

    void add_entry(Draft& draft, const std::string& path, const Side& before, const Side& after) {
        if (before.mode == after.mode && before.content == after.content) return;
        draft.entries.emplace_back(PatchEntry{path, before.mode, after.mode, before.id(), after.id()},
                                   hunks_.add(before.content, after.content));
    }

    static void write_draft(Draft& draft, const std::vector<std::string_view>& bodies, int fd, std::string_view name) {
        write_all(fd, draft.obstacles, name);
        for (auto& [entry, number] : draft.entries) {
            entry.body = bodies.at(number);
            write_all(fd, format_entry(entry), name);
        }
    }

    const CollectRequest& request_;
    StartingTree& tree_;
    HunkMaker hunks_;
    Draft accepted_;
    Draft withheld_;
};

}  // namespace

std::vector<audit::Change> collect_changes(const CollectRequest& request) {
    if (request.touched.empty()) return {};
    if (request.listing.empty()) fail("cannot make a patch without the survey's listing of {}", request.workspace);
    StartingTree tree(request.workspace, request.listing);
    const PathRules rules(request.hide, request.protect);
    Judge judge(tree, rules);

    Differences found = find_differences(request, tree, judge);
    const bool whole = fit_within_limits(found.proposals) && found.complete;
    judge.rule_on_whole(found.proposals);

    PatchMaker maker(request, tree);
    if (!whole) {
        maker.add_obstacle(fmt::format(
            "the changes pass the limit of {} paths or {}, so only part is here (have git ignore what the build makes)",
            limits::changed_paths, human_bytes(limits::changed_bytes)));
    }
    std::vector<audit::Change> changes = std::move(found.left_out);
    for (const Proposal& proposal : found.proposals) changes.push_back(maker.add(proposal));
    maker.write();
    shorten_dropped(changes);
    return changes;
}

}  // namespace cordon::workspace
