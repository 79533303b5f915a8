#include "workspace/diff/set_aside.hpp"

#include <fcntl.h>

#include <map>
#include <set>

#include "base/paths.hpp"
#include "workspace/diff/by_products.hpp"
#include "workspace/diff/large_files.hpp"
#include "workspace/digests.hpp"
#include "workspace/files.hpp"
#include "workspace/limits.hpp"

namespace cordon::workspace {
namespace {

bool looks_written_by_hand(const Collection& collection, const FileDifference& file) {
    constexpr std::size_t largest = 1 << 20;
    if (file.is_build_output || is_by_product(file.path) || std::max(file.old_size, file.new_size) > largest)
        return false;
    return !is_binary(collection.new_content(file));
}

// One patch cannot change a path twice, or make both a file and something below it.
class WithheldPaths {
public:
    explicit WithheldPaths(const Differences& differences) {
        for (const FileDifference& file : differences.files) {
            if (file.ruling.fate == Fate::withheld || file.saved) paths_.insert(file.path);
        }
    }

    bool add(const std::string& path) {
        const auto below = paths_.lower_bound(path + '/');
        if (below != paths_.end() && below->starts_with(path + '/')) return false;
        for (std::string_view above = path; !above.empty(); above = parent_of(above)) {
            if (paths_.contains(above)) return false;
        }
        return paths_.insert(path).second;
    }

private:
    std::set<std::string, std::less<>> paths_;
};

// The change from the real file to the parked version, or nothing if that version is no news.
std::optional<FileDifference> parked_change(const Collection& collection, const std::string& path,
                                            const Parked& parked) {
    const auto is_at = [&](int root) {
        const auto status = status_of(root, path);
        return mode_of(status) != FileMode::absent && static_cast<std::size_t>(status->st_size) <= limits::file_bytes &&
               is_stored_as(read_content(root, path, *status), parked.version.id);
    };
    if (parked.version.mode == FileMode::absent || limits::too_deep(path)) return std::nullopt;
    if (is_below_build_folder(path) && collection.tree.leaves_out(path, false)) return std::nullopt;
    if (is_at(collection.tree.fd()) || is_at(collection.request.after)) return std::nullopt;
    const auto status = collection.tree.status(path);
    FileDifference file;
    static_cast<Proposal&>(file) = {path, mode_of(status), parked.version.mode};
    file.old_size = file.adds() ? 0 : status->st_size;
    const Ruling ruling = collection.judge.rule_on_name(file);
    if ((ruling.fate == Fate::dropped && ruling.ground != Ground::hidden) || file.old_size > limits::file_bytes)
        return std::nullopt;
    // What the agent did not see must not show as a patch's context.
    if (ruling.ground == Ground::hidden || collection.is_masked(path)) file.old_mode = FileMode::absent;
    file.ruling = {Fate::withheld, "the run left this version only in " + parked.place};
    file.new_id = parked.version.id;
    return file;
}

}  // namespace

void set_aside_dropped_files(const Collection& collection, Differences& differences) {
    for (FileDifference& file : differences.files) {
        if (file.ruling.fate != Fate::dropped || file.deletes()) continue;
        const bool fits = std::max(file.old_size, file.new_size) <= limits::file_bytes;
        if (file.ruling.ground == Ground::stray_symlink) {
            file.saved = true;
        } else if (file.ruling.ground == Ground::hidden) {
            // A hidden file that the agent could see holds the user's secrets, which must stay out of the run folder.
            if (fits && file.adds() && !file.is_build_output) file.ruling.fate = Fate::withheld;
        } else if (file.ruling.ground == Ground::ignored && fits) {
            if (collection.histories.entry_at_end(file.path) != nullptr && !collection.tree.tracks(file.path)) {
                file.ruling = {Fate::withheld, "ignored by git, and added by force"};
            } else {
                file.saved = looks_written_by_hand(collection, file);
            }
        }
    }
}

std::vector<audit::Change> set_aside_parked_work(const Collection& collection, Differences& differences) {
    std::vector<audit::Change> places;
    WithheldPaths withheld(differences);
    for (History& history : collection.histories.all()) {
        const NewCommits& commits = history.new_commits();
        for (const auto& [ref, place] : commits.parked_refs) {
            places.push_back(
                {child_of(history.top(), ".git/" + ref), "modify", "dropped", place + " does not come back"});
        }
        for (const std::string& top : history.new_worktrees()) {
            const auto inside = path_below(collection.tree.path(), top);
            places.push_back(
                {std::string(inside.value_or(top)) + '/', "add", "dropped", "a new worktree does not come back"});
        }
        std::vector<FileDifference> files;
        std::vector<std::string> ids;
        for (const auto& [path, parked] : commits.parked) {
            auto file = parked_change(collection, path, parked);
            if (!file || !withheld.add(path)) continue;
            ids.push_back(std::exchange(file->new_id, ""));
            files.push_back(std::move(*file));
        }
        auto contents = history.contents(ids);
        for (std::size_t at = 0; at < files.size(); ++at) {
            if (!contents[at] || contents[at]->size() > limits::file_bytes) continue;
            files[at].new_size = contents[at]->size();
            files[at].new_content = std::move(contents[at]);
            differences.files.push_back(std::move(files[at]));
        }
    }
    return places;
}

}  // namespace cordon::workspace
