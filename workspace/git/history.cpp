#include "workspace/git/history.hpp"

#include <fmt/core.h>

#include <charconv>
#include <climits>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

std::string place_called(std::string_view ref) {
    constexpr std::string_view branches = "refs/heads/";
    return ref.starts_with(branches) ? "the branch " + std::string(ref.substr(branches.size())) : "another commit";
}

}  // namespace

History::History(const CheckoutPlace& place, const Layers& layers, const ScratchGit& git, std::string folder)
    : place_(place), layers_(layers), git_(git), folder_(std::move(folder)) {}

Quarantine& History::quarantine() {
    return quarantine_ ? *quarantine_ : quarantine_.emplace(place_, git_, folder_);
}

History::Head History::read_head() {
    const auto lines = lines_of(quarantine().ask({"rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"}));
    return lines.size() < 2 ? Head{} : Head{lines[0], lines[1]};
}

const NewCommits& History::new_commits() {
    if (new_commits_) return *new_commits_;
    NewCommits& found = new_commits_.emplace();
    if (Quarantine::has_new_refs(place_, layers_)) read_new_commits(found);
    return found;
}

// Calls visit(ref, path, version) for each change in the commits that are reachable from `tips` but not from `known`,
// newest first. Fetched commits are skipped, because they are not the run's own work.
template <typename Visit>
bool History::visit_changes(std::vector<std::string> tips, const std::string& known, Visit visit) {
    tips.insert(tips.begin(), {"log", "--single-worktree", "--ignore-missing", "--topo-order", "--format=%S", "--raw",
                               "-z", "--no-abbrev", "--no-renames", "--root", "--diff-merges=first-parent"});
    tips.insert(tips.end(), {"--stdin", "--not", "--remotes", "FETCH_HEAD", "--"});
    const auto log = quarantine().ask(std::move(tips), known);
    if (!log) return false;
    // The log holds a ref for each commit, and then ":MODE MODE ID ID LETTER" and a path for each change.
    const auto fields = split(*log, '\0');
    std::string_view ref;
    for (std::size_t at = 0; at < fields.size(); ++at) {
        const std::string_view field = trim(fields[at]);
        if (!field.starts_with(':')) {
            ref = field;
            continue;
        }
        const auto words = split(field, ' ');
        if (words.size() != 5 || ++at == fields.size()) return false;
        if (is_clean_path(fields[at])) visit(ref, child_of(place_.top, fields[at]), version_from(words[1], words[3]));
    }
    return true;
}

void History::read_new_commits(NewCommits& found) {
    Quarantine& git = quarantine();
    git.add_real_refs();
    own_head_ = read_head();
    std::string& known = found.known;
    const auto old_tips =
        git.ask({"rev-list", "--no-walk", "--single-worktree", "--ignore-missing", "--all", "--reflog"});
    for (const std::string& id : lines_of(old_tips)) known += '^' + id + '\n';
    git.add_written(layers_);
    const Head head = read_head();
    found.started_on = own_head_.id;
    found.head = head.id;

    if (head.id != own_head_.id && (head.ref != own_head_.ref || head.ref == "HEAD") && !head.id.empty()) {
        const auto line = lines_of(git.ask({"rev-list", "--ignore-missing", "--first-parent", "--parents", head.id,
                                            "--stdin", "--not", "--remotes", "FETCH_HEAD", "--"},
                                           known));
        // The last line has the oldest of the run's own commits, and then its parents.
        const auto oldest = split(line.empty() ? std::string_view() : line.back(), ' ');
        const std::string_view base = line.empty() ? std::string_view(head.id) : oldest.size() > 1 ? oldest[1] : "";
        if (base != own_head_.id) found.ended_on = place_called(head.ref);
    }

    std::set<std::pair<std::string, std::string>> seen;  // pairs of a path and a tip
    const std::string known_or_kept = known + (head.id.empty() ? "" : '^' + head.id + '\n');
    const auto park = [&](const std::vector<std::string>& tips, const std::string& refs, const std::string& kind) {
        return visit_changes(tips, known_or_kept, [&](std::string_view tip, const std::string& path, Version version) {
            const std::string name(refs.ends_with('/') ? tip : "");
            found.parked_refs.emplace(refs + name, kind + name);
            if (seen.emplace(path, tip).second) found.parked.emplace(path, Parked{std::move(version), kind + name});
        });
    };
    const auto note_committed = [&](auto, const std::string& path, Version version) {
        if (version.mode != FileMode::absent) found.committed[path].insert(std::move(version.id));
    };
    const auto stashes = lines_of(git.ask({"rev-list", "--walk-reflogs", "refs/stash", "--"}));
    found.readable =
        old_tips && (!head.id.empty() || own_head_.id.empty()) &&
        (stashes.empty() || park(stashes, "refs/stash", "a stash")) &&
        park({"--branches"}, "refs/heads/", "the branch ") &&
        (!layers_.has(place_.common_folder + "/refs/tags") || park({"--tags"}, "refs/tags/", "the tag ")) &&
        visit_changes({"--all", "--reflog"}, known, note_committed);
}

std::vector<std::string> History::new_worktrees() const {
    const std::string real = place_.common_folder + "/worktrees";
    const auto stored = layers_.stored_path(real);
    const Fd folder = stored ? open_folder(layers_.storage, *stored) : Fd();
    std::vector<std::string> tops;
    if (!folder) return tops;
    for (const FolderEntry& entry : list_folder(folder.get())) {
        const std::string pointer = entry.name + "/gitdir";
        const auto status = status_of(folder.get(), pointer);
        if (!status || status->st_size > PATH_MAX || real_path(child_of(real, pointer))) continue;
        if (const auto text = read_plain(folder.get(), pointer, PATH_MAX)) tops.emplace_back(parent_of(trim(*text)));
    }
    return tops;
}

const TrackedPaths* History::final_index() {
    const auto read_agents = [&](const std::string& name) {
        const auto stored = layers_.stored_path(child_of(place_.git_folder, name));
        const auto status = stored ? status_of(layers_.storage, *stored) : std::nullopt;
        const bool fits = status && static_cast<std::size_t>(status->st_size) <= limits::changed_bytes;
        return fits ? read_plain(layers_.storage, *stored, limits::changed_bytes) : std::nullopt;
    };
    const auto read_anyones = [&](const std::string& name) {
        auto bytes = read_agents(name);
        return bytes ? std::move(bytes) : read_following(child_of(place_.git_folder, name), limits::index_bytes);
    };
    if (auto index = std::exchange(looked_for_index_, true) ? std::nullopt : read_agents("index"))
        final_index_.emplace(std::move(*index), place_.id_bytes, read_anyones);
    return final_index_ ? &*final_index_ : nullptr;
}

std::map<std::string, Version> History::in_own_commit(const std::vector<std::string>& paths) {
    std::map<std::string, Version> versions;
    if (paths.empty() || own_head_.id.empty()) return versions;
    std::vector<std::string> inside;
    for (const std::string& path : paths) inside.emplace_back(*relative_to(place_.top, path));
    for (auto& [path, version] : versions_in(quarantine(), own_head_.id, inside))
        versions[child_of(place_.top, path)] = std::move(version);
    return versions;
}

std::vector<std::optional<std::string>> History::contents(const std::vector<std::string>& ids) {
    std::vector<std::optional<std::string>> found(ids.size());
    if (ids.empty()) return found;
    const std::string output =
        quarantine().ask({"cat-file", "--batch=%(objectsize)"}, join(ids, "\n") + '\n').value_or("");
    std::string_view rest = output;
    for (std::optional<std::string>& content : found) {
        const std::string_view heading = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(rest.size(), heading.size() + 1));
        std::size_t size = 0;
        const auto [end, error] = std::from_chars(heading.begin(), heading.end(), size);
        if (error != std::errc() || end != heading.end() || size >= rest.size()) continue;
        content = rest.substr(0, size);
        if (auto large = large_file_behind(*content)) content = std::move(large);
        rest.remove_prefix(size + 1);
    }
    return found;
}

// Git LFS keeps the content in a folder of its own, under the id in the pointer.
std::optional<std::string> History::large_file_behind(std::string_view pointer) const {
    if (!pointer.starts_with(lfs_pointer_start)) return std::nullopt;
    const std::string_view id = pointer.substr(lfs_pointer_start.size(), 2 * sha256_bytes);
    if (id.size() != 2 * sha256_bytes || id.find_first_not_of("0123456789abcdef") != std::string_view::npos)
        return std::nullopt;
    const auto stored = layers_.stored_path(
        fmt::format("{}/lfs/objects/{}/{}/{}", place_.common_folder, id.substr(0, 2), id.substr(2, 2), id));
    const auto status = stored ? status_of(layers_.storage, *stored) : std::nullopt;
    if (!status || static_cast<std::size_t>(status->st_size) > limits::file_bytes) return std::nullopt;
    return read_plain(layers_.storage, *stored, limits::file_bytes);
}

Histories::Histories(const std::vector<CheckoutPlace>& places, const Layers& layers, const ScratchGit& git) {
    for (const CheckoutPlace& place : places) {
        histories_.emplace_back(place, layers, git, fmt::format("{}/quarantine-{}", git.scratch(), histories_.size()));
    }
}

History* Histories::of(std::string_view path) {
    History* innermost = nullptr;
    for (History& history : histories_) {
        const bool is_deeper = innermost == nullptr || history.top().size() > innermost->top().size();
        if (is_deeper && history.top() != path && relative_to(history.top(), path)) innermost = &history;
    }
    return innermost;
}

const IndexEntry* Histories::entry_at_end(std::string_view path) {
    History* history = of(path);
    const TrackedPaths* index = history != nullptr ? history->final_index() : nullptr;
    return index != nullptr ? index->find(*relative_to(history->top(), path)) : nullptr;
}

bool Histories::tracks_below_at_end(std::string_view folder) {
    History* history = of(folder);
    const TrackedPaths* index = history != nullptr ? history->final_index() : nullptr;
    return index != nullptr && index->has_below(*relative_to(history->top(), folder));
}

}  // namespace cordon::workspace
