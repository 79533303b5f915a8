#include "workspace/diff/bundle.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// The files whose last state belongs in the last commit: those in the patch, and those that a commit changed.
std::vector<Edit> last_states(const Collection& collection, const Differences& found, History& history) {
    const NewCommits& commits = history.new_commits();
    const std::string names = history.quarantine()
                                  .ask({"diff-tree", "-r", "-z", "--name-only", commits.started_on, commits.head})
                                  .value_or("");
    const auto list = split(names, '\0');
    std::set<std::string_view> committed(list.begin(), list.end());
    std::vector<Edit> edits;
    for (const FileDifference& file : found.files) {
        const bool was_committed = committed.erase(file.path) > 0;
        if (!file.is_accepted() || collection.histories.of(file.path) != &history) continue;
        edits.push_back({file.path, file.new_mode, collection.new_content(file)});
        if (!was_committed && !file.adds()) edits.back().base = collection.old_content(file);
    }
    for (const std::string_view name : committed) {
        const std::string path(name);
        if (!is_clean_path(path) || collection.is_masked(path) || collection.tree.leaves_out(path, false)) continue;
        const int root = collection.is_set_ups(path) ? collection.tree.fd() : collection.request.after;
        const auto status = status_of(root, path);
        if (status && (mode_of(status) == FileMode::absent || std::cmp_greater(status->st_size, limits::file_bytes)))
            continue;
        edits.push_back({path, mode_of(status), status ? read_content(root, path, *status) : ""});
    }
    return edits;
}

// The run folder may be uploaded. The agent can read git's objects, so it could have committed a hidden file of a
// stash.
std::string why_private(const Collection& collection, const Quarantine& git, const std::string& range) {
    const auto objects = git.ask({"rev-list", "--objects", "--branches", "--stdin"}, range);
    std::string ids;
    for (const std::string& line : lines_of(objects)) {
        const std::size_t blank = std::min(line.find(' '), line.size());
        ids += line.substr(0, blank) + '\n';
        const std::string path = line.substr(std::min(blank + 1, line.size()));
        const Proposal file{path, FileMode::absent, FileMode::plain};
        if (is_clean_path(path) && collection.judge.rule_without_ignore_rules(file).ground == Ground::hidden &&
            !collection.tree.tracks_below(path))
            return "a commit holds the hidden file " + collection.without_secrets(path);
    }
    if (collection.request.secrets == nullptr || collection.request.secrets->empty()) return "";
    const auto contents = git.ask({"cat-file", "--batch"}, ids);
    if (!objects || !contents) return "it is too large to search for secrets";
    const std::string secret = collection.secret_in(*contents + git.ask({"for-each-ref", "refs/heads"}).value_or(""));
    return secret.empty() ? "" : "a commit holds " + secret;
}

void bundle_commits(const Collection& collection, const Differences& found, History& history, Collected& collected) {
    const NewCommits& commits = history.new_commits();
    const Quarantine& git = history.quarantine();
    std::string range = commits.known + (commits.head.empty() ? "" : "HEAD\n");
    const std::size_t count = lines_of(git.ask({"rev-list", "--branches", "--stdin"}, range)).size();
    if (count == 0) return;
    const bool has_edits = !commits.head.empty() && git.ask({"update-ref", "-d", uncommitted_ref}) &&
                           commit_edits(git, collection.merger, commits.head, last_states(collection, found, history));
    if (has_edits) range += std::string(uncommitted_ref) + '\n';
    const Fd input = make_memory_file();
    write_all(input.get(), commits.known, "git's input");
    std::vector<std::string> arguments{"bundle", "create", "--quiet", "-", "--branches", "--stdin"};
    if (!commits.head.empty()) arguments.emplace_back("HEAD");
    if (has_edits) arguments.emplace_back(uncommitted_ref);
    const ScratchGit::Result bundle = git.run(std::move(arguments), input.get());
    if (bundle.status != 0) throw Error(bundle.complaint);
    collected.bundle_is_private = why_private(collection, git, range);
    copy_content(bundle.output.get(), collection.request.bundle, "commits.bundle");
    collected.commits = count;
}

}  // namespace

void write_bundle(const Collection& collection, const Differences& found, Collected& collected) {
    for (History& history : collection.histories.all()) {
        const NewCommits& commits = history.new_commits();
        if (!history.top().empty() || (commits.head.empty() && commits.parked_refs.empty())) continue;
        try {
            bundle_commits(collection, found, history, collected);
        } catch (const Error& error) {
            // The patch still holds the edits.
            collected.changes.push_back({"commits.bundle", "add", "dropped",
                                         fmt::format("the agent's commits cannot be read: {}", error.what())});
        }
    }
}

}  // namespace cordon::workspace
