#include "workspace/apply/branch.hpp"

#include <algorithm>

#include <fcntl.h>
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/apply/check_commits.hpp"
#include "workspace/apply/locked_tree.hpp"
#include "workspace/patch/hunks.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

using Tips = std::map<std::string, std::string>;  // commits, by their refs

Tips unpack_bundle(const Quarantine& git, const ScratchGit& scratch, int bundle) {
    const std::string copy = scratch.scratch() + "/commits.bundle";
    if (size_of(bundle) > limits::patch_bytes)
        fail("commits.bundle is larger than {}", human_bytes(limits::patch_bytes));
    copy_content(bundle, open_file(copy, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), copy);
    const ScratchGit::Result unpacked = git.run({"bundle", "unbundle", copy});
    if (unpacked.status != 0)
        fail("commits.bundle is damaged, or builds on a commit that this repository lacks: {}", unpacked.complaint);
    Tips tips;
    for (const std::string& line :
         lines_of(read_whole(unpacked.output.get(), limits::settings_bytes, "the bundle's refs")))
        tips[line.substr(line.find(' ') + 1)] = line.substr(0, line.find(' '));
    return tips;
}

// Returns the commit to make the branch at, or nothing if the run ended with no commit of its own checked out.
std::optional<std::string> choose_tip(const Tips& tips, bool has_edits) {
    for (const char* name : {uncommitted_ref, "HEAD"}) {
        if (tips.contains(name)) return tips.at(name);
    }
    if (has_edits || tips.empty()) return std::nullopt;
    if (tips.size() != 1) fail("the agent left commits on several branches; git bundle list-heads names them");
    return tips.begin()->second;
}

std::vector<Edit> edits_in(const Patch& patch, const StartingTree& tree, Merger& merger) {
    std::vector<Edit> edits;
    for (const PatchEntry& entry : patch.entries) {
        const auto status = tree.status(entry.path);
        std::optional<std::string> now;
        if (mode_of(status) != FileMode::absent) now = read_content(tree.fd(), entry.path, *status);
        if (const auto blanks = patch.blanks.find(entry.path); now && blanks != patch.blanks.end())
            blank_out(*now, blanks->second);
        const auto is_now = [&](FileMode mode, const std::string& id) {
            return mode == FileMode::absent ? !now : now && blob_id(*now).starts_with(id);
        };
        const bool is_as_found = is_now(entry.old_mode, entry.old_id);
        std::optional<std::string> base;
        if (entry.old_mode != FileMode::absent && entry.new_mode != FileMode::absent) {
            base = is_as_found ? now : merger.content(entry.path, entry.old_id);
            if (!base)
                throw Conflict(printable(entry.path) + " has changed since the run, and its earlier content is gone");
        }
        const auto content = entry.new_mode == FileMode::absent ? "" : apply_body(base.value_or(""), entry.body);
        if (!content) fail("the patch is damaged at {}", printable(entry.path));
        edits.push_back({entry.path, entry.new_mode, *content, std::move(base)});
        edits.back().is_gone = !now;
        edits.back().keeps_mode = entry.old_mode == entry.new_mode;
        // A file that becomes a symlink, or the reverse, has two entries, and the first one speaks for both.
        const bool is_second = &entry != patch.entries.data() && (&entry - 1)->path == entry.path;
        if (!is_as_found && !is_second && !is_now(entry.new_mode, entry.new_id))
            edits.back().overtaken_id = entry.old_id;
    }
    return edits;
}

// Most holds guard the working tree, which a branch leaves alone.
void refuse_holds_that_matter(Patch patch, bool forced) {
    std::erase_if(patch.holds, is_about_lost_work);
    std::erase_if(patch.obstacles, [](const std::string& obstacle) { return obstacle.ends_with(outside_reason); });
    refuse_obstacles(patch, forced);
}

// The real file gets its secret back when a patch is applied, but a commit would keep the blank.
void refuse_blanks(const Quarantine& git, const std::string& range) {
    const auto paths = lines_of(
        git.ask({"log", "--format=", "--name-only", "--pickaxe-regex", "-S", pattern_for_blanks(), "--stdin"}, range));
    if (!paths.empty())
        fail("the branch would have a blank in place of a secret in {}, which takes --force", first_few(paths));
}

// The objects pass git's strict checks in the quarantine first, so that a bad one never reaches the real repository.
void bring_in(const Quarantine& git, const std::string& tip, const std::string& known, const std::string& ref) {
    const Fd range = make_memory_file();
    write_all(range.get(), tip + '\n' + known, "git's input");
    const auto checked = [](ScratchGit::Result result, const char* what) {
        if (result.status != 0) fail("{}: {}", what, result.complaint);
        return result;
    };
    const auto pack = checked(git.run({"pack-objects", "--quiet", "--revs", "--stdout"}, range.get()),
                              "the agent's commits are incomplete");
    checked(git.run({"index-pack", "--strict", "--stdin"}, pack.output.get()), "git refuses the agent's commits");
    git.reach_through();
    checked(git.run({"index-pack", "--stdin"}, pack.output.get()), "cannot store the commits");
    checked(git.run({"update-ref", "--no-deref", ref, tip, ""}), "cannot make the branch");
}

}  // namespace

MadeBranch make_branch(const BranchRequest& request) {
    const ApplyRequest& source = request.patch;
    const std::string text = read_whole(source.patch, limits::patch_bytes, "the patch");
    if (!source.sha256.empty() && sha256(text) != source.sha256) throw Error(altered_patch_message);
    const Patch patch = read_patch(text);
    refuse_holds_that_matter(patch, source.forced);

    LockedTree locked(source.target, nullptr);
    const auto& checkouts = locked.tree().listing().data().checkouts;
    if (checkouts.empty() || !checkouts.front().top.empty())
        fail("--branch needs the workspace to be the top of a git checkout");
    const ScratchGit scratch(source.target.journal, source.search_path);
    Quarantine git(checkouts.front(), scratch, scratch.scratch() + "/quarantine");
    git.add_real_refs();
    const std::string ref = "refs/heads/" + request.name;
    if (request.name.starts_with('-') || request.name == "HEAD" || !git.ask({"check-ref-format", ref}))
        fail("{} is not a valid name for a branch", printable(request.name));
    if (git.ask({"show-ref", "--verify", ref})) fail("the branch {} exists already; choose another name", request.name);

    const Tips tips = request.bundle < 0 ? Tips() : unpack_bundle(git, scratch, request.bundle);
    auto tip = choose_tip(tips, !patch.entries.empty());
    if (!tip) {
        Merger merger(checkouts, scratch, source.bases < 0 ? Bases() : wire::from_file<Bases>(source.bases));
        const std::string head(trim(git.ask({"rev-parse", "--verify", "HEAD"}).value_or("")));
        if (!commit_edits(git, merger, head, edits_in(patch, locked.tree(), merger)))
            fail("there is nothing for a branch: the agent made no commit, and its patch adds nothing to HEAD");
        tip = uncommitted_ref;
    }
    const auto commit = lines_of(git.ask({"rev-parse", "--verify", "--end-of-options", *tip + "^{commit}"}));
    if (commit.empty()) fail("commits.bundle is damaged: it names no commit");
    // A stash or a reflog does not count as known, so that what a commit takes from there is checked too.
    std::string known;
    for (const std::string& id : lines_of(
             git.ask({"rev-list", "--no-walk", "--ignore-missing", "HEAD", "--branches", "--remotes", "--tags", "--"})))
        known += '^' + id + '\n';
    if (!source.forced) refuse_blanks(git, commit.front() + '\n' + known);
    MadeBranch made{check_commits(git, commit.front() + '\n' + known, locked, source.forced)};
    for (const auto& [name, id] : tips) {
        if (made.left_out.size() < 10 &&
            !git.ask({"merge-base", "--is-ancestor", "--end-of-options", id, commit.front()}))
            made.left_out.push_back(name);
    }
    bring_in(git, commit.front(), known, ref);
    return made;
}

}  // namespace cordon::workspace
