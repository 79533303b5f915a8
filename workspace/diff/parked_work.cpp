// Saves the agent's versions of files that it left only in a stash, under another branch or tag, or in a new worktree.
#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/paths.hpp"
#include "workspace/diff/by_products.hpp"
#include "workspace/diff/set_aside.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class ParkedWork {
public:
    ParkedWork(const Collection& collection, Differences& differences)
        : collection_(collection), differences_(differences) {
        for (const FileDifference& file : differences.files) {
            if (file.ruling.fate != Fate::dropped || file.saved) taken_paths_.insert(file.path);
        }
    }

    void add_commits(History& history) {
        std::vector<std::pair<std::string, const Parked*>> versions;
        std::vector<std::string> ids;
        for (const auto& [path, parked] : history.new_commits().parked) {
            if (parked.version.mode == FileMode::absent || !is_worth_saving(path, parked.version.id)) continue;
            versions.emplace_back(path, &parked);
            ids.push_back(parked.version.id);
        }
        auto contents = history.contents(ids);
        for (std::size_t at = 0; at < versions.size(); ++at) {
            const auto& [path, parked] = versions[at];
            if (contents[at]) add(path, parked->version.mode, std::move(*contents[at]), parked->place);
        }
    }

    void add_worktree(History& history, const std::string& top) {
        const auto stored = collection_.request.layers.stored_path(top);
        if (!stored) return;
        std::vector<std::string> paths;
        list_files(*stored, history.top(), paths);
        auto own_versions = history.in_own_commit(paths);
        for (const std::string& path : paths) {
            const int storage = collection_.request.layers.storage;
            const std::string file = child_of(*stored, *relative_to(history.top(), path));
            const auto status = status_of(storage, file);
            if (!status || static_cast<std::size_t>(status->st_size) > limits::file_bytes) continue;
            std::string content = read_content(storage, file, *status);
            if (is_stored_as(content, own_versions[path].id) || !is_worth_saving(path, blob_id(content))) continue;
            add(path, mode_of(status), std::move(content), "the worktree " + std::string(name_of(top)));
        }
    }

private:
    void list_files(const std::string& stored, const std::string& path, std::vector<std::string>& paths) const {
        const Fd folder = limits::too_deep(stored) ? Fd() : open_folder(collection_.request.layers.storage, stored);
        if (!folder) return;
        for (const FolderEntry& entry : list_folder(folder.get())) {
            const std::string inner = child_of(path, entry.name);
            if (paths.size() >= limits::changed_paths || entry.name == ".git" ||
                collection_.tree.leaves_out(inner, entry.type == DT_DIR))
                continue;
            if (entry.type == DT_DIR &&
                (collection_.tree.tracks_below(inner) || !is_cache_folder(folder.get(), entry.name)))
                list_files(child_of(stored, entry.name), inner, paths);
            if (entry.type == DT_REG || entry.type == DT_LNK) paths.push_back(inner);
        }
    }

    // Whether a version is worth saving. Build output is not, nor is a version that the checkout has or will get.
    [[nodiscard]] bool is_worth_saving(const std::string& path, const std::string& id) const {
        const auto is_at = [&](int root) {
            const auto status = status_of(root, path);
            return mode_of(status) != FileMode::absent &&
                   static_cast<std::size_t>(status->st_size) <= limits::file_bytes &&
                   is_stored_as(read_content(root, path, *status), id);
        };
        if (limits::too_deep(path) || (is_below_build_folder(path) && collection_.tree.leaves_out(path, false)))
            return false;
        return !is_at(collection_.tree.fd()) && !is_at(collection_.request.after);
    }

    void add(const std::string& path, FileMode mode, std::string content, const std::string& place) {
        const Ruling ruling = collection_.judge.rule_without_ignore_rules({path, FileMode::absent, mode});
        if (ruling.fate == Fate::dropped && ruling.ground != Ground::hidden) return;
        bytes_ += content.size();
        if (content.size() > limits::file_bytes || bytes_ > limits::changed_bytes ||
            !versions_.emplace(path, blob_id(content)).second)
            return;
        FileDifference& file = differences_.files.emplace_back();
        file.path = free_path_like(path, place);
        const auto status = collection_.tree.status(file.path);
        // A file that was hidden from the agent is treated as absent, so that it cannot show in the patch's context.
        const bool is_shown = ruling.ground != Ground::hidden && !collection_.is_masked(file.path) && status &&
                              static_cast<std::size_t>(status->st_size) <= limits::file_bytes;
        file.old_mode = is_shown ? mode_of(status) : FileMode::absent;
        file.old_size = file.adds() ? 0 : status->st_size;
        file.new_mode = mode;
        file.new_size = content.size();
        file.new_content = std::move(content);
        file.ruling = {Fate::withheld, "the run left this version only in " + place, Ground::parked};
    }

    // One patch cannot change a path twice, or make both a file and something below it. So, like git after a conflict,
    // this gives a second version a name such as "a.txt~the-branch-two".
    std::string free_path_like(const std::string& path, std::string place) {
        const auto is_free = [&](const std::string& candidate) {
            const auto below = taken_paths_.lower_bound(candidate + '/');
            if (below != taken_paths_.end() && below->starts_with(candidate + '/')) return false;
            std::string_view above = candidate;
            while (!above.empty() && !taken_paths_.contains(above)) above = parent_of(above);
            return above.empty();
        };
        std::ranges::replace_if(place, [](char letter) { return letter == ' ' || letter == '/'; }, '-');
        const std::string name = fmt::format("{:.150}~{:.80}", name_of(path), place);
        std::string candidate = is_free(path) ? path : child_of(parent_of(path), name);
        while (!is_free(candidate)) candidate = fmt::format("{}-{}", name, ++renamed_);
        taken_paths_.insert(candidate);
        return candidate;
    }

    const Collection& collection_;
    Differences& differences_;
    std::set<std::string, std::less<>> taken_paths_;          // the paths that either patch uses
    std::set<std::pair<std::string, std::string>> versions_;  // paths and ids
    std::size_t bytes_ = 0;
    std::size_t renamed_ = 1;
};

}  // namespace

std::vector<audit::Change> set_aside_parked_work(const Collection& collection, Differences& differences) {
    std::vector<audit::Change> places;
    ParkedWork work(collection, differences);
    for (History& history : collection.histories.all()) {
        for (const auto& [ref, place] : history.new_commits().parked_refs) {
            places.push_back(
                {child_of(history.top(), ".git/" + ref), "modify", "dropped", place + " does not come back"});
        }
        work.add_commits(history);
        for (const std::string& top : history.new_worktrees()) {
            if (!within(top, collection.tree.path()))
                places.push_back({top + '/', "add", "dropped", new_worktree_reason});
            work.add_worktree(history, top);
        }
    }
    return places;
}

}  // namespace cordon::workspace
