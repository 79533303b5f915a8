#include "workspace/diff/collect.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/diff/bundle.hpp"
#include "workspace/diff/differences.hpp"
#include "workspace/diff/loss/losses.hpp"
#include "workspace/diff/loss/moves.hpp"
#include "workspace/diff/manifests.hpp"
#include "workspace/diff/notes.hpp"
#include "workspace/diff/outside_changes.hpp"
#include "workspace/diff/secret_changes.hpp"
#include "workspace/diff/set_aside.hpp"
#include "workspace/diff/write_patches.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Past this, naming each path would only flood the audit.
constexpr std::size_t most_named = 1000;

bool is_for_changes_patch(const FileDifference& file) {
    return file.is_accepted();
}

bool is_for_withheld_patch(const FileDifference& file) {
    return file.ruling.fate == Fate::withheld || file.saved;
}

// Drops what does not fit into one patch, and says whether all did. Edits come first, then shallow and small files:
// that keeps the agent's own work ahead of a build folder that nobody told git to ignore.
bool fit_within_limits(Differences& found, bool (*belongs)(const FileDifference&)) {
    std::vector<std::tuple<bool, std::ptrdiff_t, std::size_t, FileDifference*>> ranked;
    for (FileDifference& file : found.files) {
        if (!belongs(file)) continue;
        ranked.emplace_back(file.adds() || file.deletes(), std::ranges::count(file.path, '/'),
                            file.old_size + file.new_size, &file);
    }
    std::ranges::sort(ranked);
    std::size_t bytes = 0;
    std::size_t paths = 0;
    for (const auto& [later, depth, size, file] : ranked) {
        if (paths == limits::changed_paths || bytes + size > limits::changed_bytes) {
            file->ruling = {Fate::dropped, "past the limit on a patch's size"};
            file->saved = false;
        } else {
            bytes += size;
            ++paths;
        }
    }
    return paths == ranked.size();
}

// Reads both sides, fills in the ids, and finds out whether the real file changed outside the sandbox.
void read_contents(const Collection& collection, FileDifference& file) {
    if (!file.old_id.empty() || !file.new_id.empty()) return;
    const std::string new_content = collection.new_content(file);
    const std::string old_content = collection.old_content(file);
    if (!file.adds()) file.old_id = blob_id(old_content);
    if (!file.deletes()) file.new_id = blob_id(new_content);
    if (file.needs_text()) file.new_text = new_content;
    file.old_size = old_content.size();
    if (old_content.size() <= limits::remembered_file_bytes) file.old_content = old_content;
    if (new_content.size() <= limits::remembered_file_bytes) file.new_content = new_content;
    if (file.old_id == file.new_id) file.saved = false;
    // This comes after the read, so that an outside edit during the read is noticed too.
    account_for_outside_change(collection, file, old_content, new_content);
    const std::string& base = file.has_own_base ? *file.old_content : old_content;
    look_for_secrets(collection, file, base, new_content);
    if (file.is_accepted()) file.flag = flag_for_change(file.path, base, new_content);
}

void read_all_contents(const Collection& collection, Differences& found, bool (*belongs)(const FileDifference&)) {
    for (FileDifference& file : found.files) {
        if (belongs(file)) read_contents(collection, file);
    }
}

// Holds the patch if the run ended on another branch, whose files would otherwise be applied as edits to this one.
std::vector<std::string> holds_for_other_branches(const Collection& collection, const Differences& found) {
    std::vector<std::string> holds;
    for (History& history : collection.histories.all()) {
        const auto& ended_on = history.new_commits().ended_on;
        if (!ended_on) continue;
        std::vector<std::string> paths;
        for (const FileDifference& file : found.files) {
            if (file.is_accepted() && collection.histories.of(file.path) == &history) paths.push_back(file.path);
        }
        if (paths.empty()) continue;
        holds.push_back(fmt::format(
            "{} ended on {}, which does not start from the commit that you have checked out, so its files would land "
            "on yours: {}",
            history.top().empty() ? "the run" : "in " + history.top() + " the run", *ended_on, first_few(paths)));
    }
    return holds;
}

// Holds the patch if a nested repository was moved, because the patch would move its files but not its .git.
void hold_for_moved_checkouts(const Collection& collection, std::vector<std::string>& holds) {
    for (const History& history : collection.histories.all()) {
        const std::string dot_git = child_of(history.top(), ".git");
        if (history.top().empty() || status_of(collection.request.after, dot_git)) continue;
        if (follow_moves({child_of(collection.tree.path(), dot_git)}, collection.request.renames).empty()) continue;
        holds.push_back(history.top() + " is a submodule or repository that was moved, and its .git would stay behind");
    }
}

// Rejecting one change can endanger another, so the judge and the loss guard take turns until neither rejects more.
std::vector<std::string> settle_rulings(const Collection& collection, Differences& found) {
    const Proposals proposals = found.proposals();
    collection.judge.rule_on_whole(proposals);
    std::vector<std::string> holds = holds_for_other_branches(collection, found);
    hold_for_moved_checkouts(collection, holds);
    const auto count_accepted = [&] { return std::ranges::count_if(found.files, is_for_changes_patch); };
    for (;;) {
        set_aside_dropped_files(collection, found);
        const auto accepted_before = count_accepted();
        const std::vector<std::string> more = guard_against_loss(collection, found);
        if (count_accepted() != accepted_before && collection.judge.rule_on_whole(proposals)) continue;
        holds.insert(holds.end(), more.begin(), more.begin() + std::min(std::ssize(more), std::ptrdiff_t{most_named}));
        return holds;
    }
}

std::vector<std::string> find_obstacles(const Differences& found, bool whole) {
    std::vector<std::string> obstacles;
    if (!whole) {
        obstacles.push_back(fmt::format(
            "the changes pass the limit of {} paths or {}, so only part is here (have git ignore what the build makes)",
            limits::changed_paths, human_bytes(limits::changed_bytes)));
    }
    for (const FileDifference& file : found.files) {
        if (file.is_accepted() && file.changed_outside)
            obstacles.push_back(fmt::format("{} {}", file.path, outside_reason));
    }
    return obstacles;
}

audit::Change record_of(const FileDifference& file) {
    audit::Change change{file.path, std::string(kind_of_change(file.old_mode, file.new_mode)), "dropped",
                         file.ruling.reason};
    if (file.ruling.fate != Fate::dropped && !(file.changed_outside && file.deletes())) {
        change.fate = file.is_accepted() ? "accepted" : "withheld";
    }
    if (file.is_accepted() && file.changed_outside) change.reason = outside_reason;
    if (file.is_accepted()) change.flag = file.flag;
    if (file.saved) change.reason += "; saved in withheld.patch";
    if (!file.is_accepted() && !file.blanks.empty() && (file.saved || change.fate == "withheld"))
        change.reason += "; merge it by hand, as its lines have a blank where your file has a secret";
    return change;
}

// A summary names only the first few, so what concerns the user's own work goes before what a build left.
std::vector<audit::Change> records_of(const Differences& found, const std::vector<audit::Change>& others) {
    std::vector<audit::Change> changes;
    const auto add_files = [&](auto wanted) {
        for (const FileDifference& file : found.files) {
            if (file.ruling.ground != Ground::no_change && wanted(file.ruling.ground))
                changes.push_back(record_of(file));
        }
    };
    add_files([](Ground ground) { return ground == Ground::loss; });
    add_files([](Ground ground) { return ground != Ground::loss && ground != Ground::ignored; });
    changes.insert(changes.end(), others.begin(), others.end());
    changes.insert(changes.end(), found.left_out.begin(), found.left_out.end());
    add_files([](Ground ground) { return ground == Ground::ignored; });

    std::size_t dropped = 0;
    std::erase_if(changes,
                  [&](const audit::Change& change) { return change.fate == "dropped" && ++dropped > most_named; });
    if (dropped > most_named)
        changes.push_back({"...", "modify", "dropped", fmt::format("{} more paths", dropped - most_named)});
    return changes;
}

// A later merge needs what each edit started from.
void write_bases(const Collection& collection, const Differences& found) {
    Bases bases;
    std::size_t bytes = 0;
    for (const FileDifference& file : found.files) {
        if (file.ruling.fate == Fate::dropped || file.adds() || file.deletes() || file.holds_secret) continue;
        const StartingFile* start = collection.tree.listing().file(file.path);
        if (start == nullptr) continue;
        // A workspace that is only a part of a checkout has no history in which to look the content up.
        if (hexadecimal(start->raw_index_id) == file.old_id && collection.histories.of(file.path) != nullptr) continue;
        if (file.old_size > limits::merged_file_bytes || (bytes += file.old_size) > limits::merge_base_bytes) continue;
        if (std::string text = collection.old_content(file); blob_id(text) == file.old_id)
            bases[file.old_id] = std::move(text);
    }
    if (!bases.empty()) write_all(collection.request.bases, wire::encode(bases), "the bases for a merge");
}

}  // namespace

Collected collect_changes(const CollectRequest& request) {
    const CollectSettings& settings = request.settings;
    if (request.start.listing.folders.empty())
        fail("there is no listing of {} from before the run", settings.workspace);
    StartingTree tree(settings.workspace, request.start.listing, settings.git);
    const PathRules rules(settings.hide, settings.protect);
    Judge judge(tree, rules);
    const ScratchGit git(request.scratch, settings.search_path);
    Histories histories(request.start.listing.checkouts, request.layers, git);
    Merger merger(request.start.listing.checkouts, git);
    const Collection collection(request, tree, judge, histories, merger);

    Differences found = find_differences(collection);
    const bool whole = fit_within_limits(found, is_for_changes_patch) && found.complete;
    read_all_contents(collection, found, is_for_changes_patch);
    PatchNotes notes{.holds = settle_rulings(collection, found)};
    if (std::ranges::any_of(found.files, is_for_changes_patch))
        notes.holds.insert(notes.holds.end(), request.holds.begin(), request.holds.end());
    notes.obstacles = find_obstacles(found, whole);

    std::vector<audit::Change> others = set_aside_parked_work(collection, found);
    fit_within_limits(found, is_for_withheld_patch);
    read_all_contents(collection, found, is_for_withheld_patch);
    std::ranges::move(note_folders_and_permissions(collection, found, notes), std::back_inserter(others));
    note_secrets(collection, found, notes);
    write_patches(collection, found, notes, git);

    Collected collected{records_of(found, others), notes.obstacles, notes.holds};
    if (request.bases >= 0) write_bases(collection, found);
    if (request.bundle >= 0) write_bundle(collection, found, collected);
    for (audit::Change& change : collected.changes) {
        for (std::string* text : {&change.path, &change.reason}) *text = collection.without_secrets(*text);
    }
    for (const FileDifference& file : found.files) {
        const bool on_purpose =
            file.ruling.ground == Ground::too_large && !file.deletes() && file.new_mode != FileMode::symlink;
        if (on_purpose) collected.too_large.push_back(file.path);
    }
    return collected;
}

}  // namespace cordon::workspace
