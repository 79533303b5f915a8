#include "workspace/diff/loss/losses.hpp"

#include <fmt/core.h>

#include <ranges>
#include <set>

#include <algorithm>
#include "base/paths.hpp"
#include "workspace/diff/loss/content.hpp"
#include "workspace/diff/loss/moves.hpp"
#include "workspace/diff/loss/removals.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class RemovalFinder {
public:
    RemovalFinder(const Collection& collection, Differences& differences)
        : collection_(collection),
          workspace_(collection.request.settings.workspace),
          skipped_folders_(differences.skipped_folders.begin(), differences.skipped_folders.end()) {
        for (FileDifference& file : differences.files) {
            files_[file.path] = &file;
            if (file.is_accepted() && !file.deletes()) new_ids_.insert(file.new_id);
        }
    }

    std::vector<Removal> run() {
        std::vector<std::string> paths;
        for (const auto& [path, file] : files_) {
            if (!file->is_accepted() || file->adds() || file->changed_outside || file->old_id == file->new_id) continue;
            paths.push_back(child_of(workspace_, path));
        }
        auto later_names = follow_moves(paths, collection_.request.renames);
        std::vector<Removal> removals;
        for (const std::string& path : paths) {
            Removal removal = describe(*files_.at(*path_below(workspace_, path)), later_names[path]);
            const std::string& id = removal.file->old_id;
            // The content survives if an accepted file has it, unless the original was moved out of the patch's reach.
            const bool is_back =
                removal.moved_to.empty() ? new_ids_.contains(id) : removal.successor && removal.successor->new_id == id;
            if (!is_back) removals.push_back(std::move(removal));
        }
        return removals;
    }

private:
    Removal describe(FileDifference& file, const std::vector<std::string>& later_names) {
        Removal removal{&file, file.deletes() ? nullptr : &file};
        if (const StartingFile* listed = collection_.tree.listing().file(file.path)) {
            removal.is_only_copy = !listed->as_in_index;
            removal.index_id = hexadecimal(listed->raw_index_id);
        }
        for (const std::string& absolute : later_names) {
            const std::string name(path_below(workspace_, absolute).value_or(absolute));
            removal.later_names.push_back(name);
            const auto known = files_.find(name);
            if (known == files_.end() || !known->second->is_accepted()) {
                if (stays_behind(name)) removal.moved_to = name;
            } else if (!known->second->deletes() && (!removal.successor || removal.successor->new_id != file.old_id)) {
                removal.successor = known->second;
            }
        }
        return removal;
    }

    // Whether the run left a file of that name which does not come back.
    [[nodiscard]] bool stays_behind(const std::string& name) const {
        const CollectRequest& request = collection_.request;
        if (name.starts_with('/')) {
            const auto stored = request.layers.stored_path(name);
            return stored && mode_of(status_of(request.layers.storage, *stored)) != FileMode::absent;
        }
        if (mode_of(status_of(request.after, name)) == FileMode::absent) return false;
        std::string_view folder = parent_of(name);
        while (!folder.empty() && !skipped_folders_.contains(folder)) folder = parent_of(folder);
        return !folder.empty() || files_.contains(name);
    }

    const Collection& collection_;
    const std::string& workspace_;
    std::set<std::string_view> skipped_folders_;
    std::map<std::string_view, FileDifference*> files_;
    std::set<std::string_view> new_ids_;
};

}  // namespace

bool replaces_most(std::string_view old, std::string_view base, std::string_view now) {
    return share_of_words_kept(old, base, now) <= 0.5;
}

LossVerdicts::LossVerdicts(Differences& differences) {
    for (const FileDifference& file : differences.files) {
        if (!file.is_accepted() && !file.deletes()) not_accepted_[file.path] = &file;
    }
}

void LossVerdicts::keep(FileDifference& file, const std::string& place) {
    const auto other_half = not_accepted_.find(place);
    // With both halves of a move in withheld.patch, applying that completes it.
    const bool completes_move = other_half != not_accepted_.end() && other_half->second->ruling.fate == Fate::withheld;
    file.ruling = {completes_move ? Fate::withheld : Fate::dropped,
                   fmt::format("not {}, because its content went to {}", file.deletes() ? "deleted" : "reverted",
                               why_not_back(place)),
                   Ground::loss};
}

void LossVerdicts::hold(const FileDifference& file, const std::string& place) {
    holds_.emplace(file.path, fmt::format("{} would be {}, and its content may have gone to {}", file.path,
                                          file.deletes() ? "deleted" : "overwritten", why_not_back(place)));
}

std::string LossVerdicts::why_not_back(const std::string& place) const {
    const auto file = not_accepted_.find(place);
    return place + ", which does not come back" +
           (file == not_accepted_.end() ? "" : ": " + file->second->ruling.reason);
}

std::vector<std::string> LossVerdicts::holds() const {
    const auto sentences = holds_ | std::views::values;
    return {sentences.begin(), sentences.end()};
}

std::vector<std::string> guard_against_loss(const Collection& collection, Differences& differences) {
    const std::vector<Removal> removals = RemovalFinder(collection, differences).run();
    LossVerdicts verdicts(differences);
    guard_against_loss_to_git(collection, differences, removals, verdicts);
    guard_against_loss_to_files(collection, differences, removals, verdicts);
    return verdicts.holds();
}

}  // namespace cordon::workspace
