// Guards against losing content that a run moved, copied, packed or unpacked into files that do not come back.
#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "workspace/diff/archives.hpp"
#include "workspace/diff/by_products.hpp"
#include "workspace/diff/loss/copies.hpp"
#include "workspace/diff/loss/neighbours.hpp"
#include "workspace/diff/loss/reformats.hpp"
#include "workspace/diff/loss/removals.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Content shorter than this could turn up anywhere by chance.
constexpr std::size_t least_telling_bytes = 6;

// Returns the name up to its first ending: "notes" for "docs/notes.txt.gz".
std::string_view first_stem_of(std::string_view path) {
    return name_of(path).substr(0, name_of(path).find('.', 1));
}

// A removal whose content is worth looking for.
struct ContentAtRisk {
    const Removal* removal = nullptr;
    bool is_deleted_or_reverted = false;  // deleted, or reverted to what git has
    bool is_packed = false;
    bool is_telling = false;
    std::size_t number = 0;  // its content's number in the CopySearch
    const Leftover* found_in = nullptr;

    [[nodiscard]] const std::string& path() const { return removal->file->path; }
    [[nodiscard]] bool is_named_like(const Leftover& file) const {
        return first_stem_of(file.path) == first_stem_of(path());
    }
};

class FileLossGuard {
public:
    FileLossGuard(const Collection& collection, const Differences& differences, LossVerdicts& verdicts)
        : collection_(collection), differences_(differences), verdicts_(verdicts) {}

    void run(const std::vector<Removal>& removals) {
        std::vector<const Removal*> open;
        for (const Removal& removal : removals) {
            if (!verdicts_.is_open(*removal.file) || keep_if_moved_away(removal)) continue;
            // An edited file needs no search if git still has its old content.
            if (!removal.successor || removal.is_only_copy) open.push_back(&removal);
        }
        if (open.empty()) return;
        leftovers_ = find_leftovers(collection_, differences_);
        std::erase_if(open,
                      [&](const Removal* removal) { return leftovers_.files.empty() && removal->moved_to.empty(); });
        add_stakes(open);
        hold_for_oversized_file();
        if (stakes_.empty()) return;

        std::vector<std::string_view> paths;
        for (const ContentAtRisk& stake : stakes_) paths.emplace_back(stake.path());
        const Neighbours neighbours(collection_, paths, search_);
        const CopySearch::Result result = search_.search(collection_.request.layers.storage, leftovers_.files);
        note_copies(result, neighbours);
        forget_what_comes_back();
        for (const Leftover* file : result.uncompiled) {
            if (file->in_build_folder || is_by_product(file->path)) continue;
            by_stem_.emplace(first_stem_of(file->path), file);
            plain_files_.push_back(file);
        }
        // The last guess below can run out of time, so what only the checkout has goes first.
        std::ranges::partition(stakes_, [](const ContentAtRisk& stake) { return stake.removal->is_only_copy; });
        for (const ContentAtRisk& stake : stakes_) {
            if (stake.found_in != nullptr) {
                settle(stake, stake.found_in->path);
            } else if (const auto place = stake.removal->successor ? std::nullopt : may_have_gone_to(stake, result)) {
                verdicts_.hold(*stake.removal->file, *place);
            }
        }
    }

private:
    // Keeps a deleted file that the run renamed to a place that does not come back. Returns whether it did.
    bool keep_if_moved_away(const Removal& removal) {
        FileDifference& file = *removal.file;
        if (removal.moved_to.empty() || !file.deletes()) return false;
        if (removal.successor &&
            !replaces_most(collection_.old_content(file), "", collection_.new_content(*removal.successor))) {
            return false;
        }
        verdicts_.keep(file, removal.moved_to);
        return true;
    }

    void add_stakes(const std::vector<const Removal*>& removals) {
        std::map<History*, std::vector<const Removal*>> edited_and_tracked;
        for (const Removal* removal : removals) {
            History* history = collection_.histories.of(removal->file->path);
            if (removal->successor && !removal->index_id.empty() && history != nullptr) {
                edited_and_tracked[history].push_back(removal);
            } else {
                add_stake(*removal, "");
            }
        }
        for (const auto& [history, edited] : edited_and_tracked) {
            std::vector<std::string> ids;
            for (const Removal* removal : edited) ids.push_back(removal->index_id);
            const auto bases = history->contents(ids);
            for (std::size_t at = 0; at < edited.size(); ++at) add_stake(*edited[at], bases[at].value_or(""));
        }
    }

    // An edit is at stake only if it does away with most of what the user had not committed. `base` is git's version.
    void add_stake(const Removal& removal, std::string_view base) {
        const std::string old = collection_.old_content(*removal.file);
        const std::string now = removal.successor ? collection_.new_content(*removal.successor) : "";
        ContentAtRisk stake{&removal, !removal.successor || is_stored_as(now, removal.index_id), is_packed(old)};
        if (old.empty() || removal.file->old_mode == FileMode::symlink) return;
        if (!stake.is_deleted_or_reverted && !replaces_most(old, base, now)) return;
        if (!removal.moved_to.empty()) return settle(stake, removal.moved_to);

        const auto inside = stake.is_packed ? unpacked(old, limits::file_bytes) : std::nullopt;
        Lines lines(inside ? *inside : old);
        lines.remove(base);
        lines.remove(now);
        stake.is_telling = (lines.weight() > 0 ? lines.weight() : old.size()) >= least_telling_bytes;
        stake.number = search_.look_for(old, lines, removal.is_only_copy ? removal.file->old_id : "");
        stakes_.push_back(stake);
    }

    void settle(const ContentAtRisk& stake, const std::string& place) {
        stake.is_deleted_or_reverted ? verdicts_.keep(*stake.removal->file, place)
                                     : verdicts_.hold(*stake.removal->file, place);
    }

    // Holds the patch if it deletes an archive and leaves out an oversized file, which may be the unpacked archive.
    void hold_for_oversized_file() {
        const auto oversized = std::ranges::find_if(differences_.files, [](const FileDifference& file) {
            return file.ruling.ground == Ground::too_large && !file.deletes();
        });
        if (oversized == differences_.files.end()) return;
        std::erase_if(stakes_, [&](const ContentAtRisk& stake) {
            const bool is_at_stake = stake.is_packed && !stake.removal->successor;
            if (is_at_stake) verdicts_.hold(*stake.removal->file, oversized->path);
            return is_at_stake;
        });
    }

    void note_copies(const CopySearch::Result& result, const Neighbours& neighbours) {
        std::multimap<std::size_t, ContentAtRisk*> by_number;
        for (ContentAtRisk& stake : stakes_) by_number.emplace(stake.number, &stake);
        for (const std::vector<CopySearch::Find>& group : result.groups) {
            const auto neighbours_copies = neighbours.copies_in(group, leftovers_.files);
            for (const CopySearch::Find& find : group) {
                for (auto [at, end] = by_number.equal_range(find.number); at != end; ++at) {
                    if (is_copy(*at->second, find, neighbours_copies)) at->second->found_in = find.most_in;
                }
            }
        }
    }

    static bool is_copy(const ContentAtRisk& stake, const CopySearch::Find& find,
                        const std::set<const Leftover*>& neighbours_copies) {
        const Leftover& file = *find.most_in;
        const bool is_only_copy = stake.removal->is_only_copy;
        if (find.share < (is_only_copy ? 0.5 : 0.9)) return false;
        // Copies of neighbours point to a build or a backup. A backup keeps files' names or packs them together.
        const bool is_backup = !is_only_copy && (stake.is_named_like(file) || neighbours_copies.contains(&file));
        if (!neighbours_copies.empty() && (file.in_build_folder || is_backup)) return false;
        return stake.is_telling || stake.is_named_like(file) ||
               (find.share == 1 && !file.in_build_folder && !is_by_product(file.path));
    }

    // Content that also went into files that come back is not lost, as when a file is merged into another.
    void forget_what_comes_back() {
        if (std::ranges::none_of(stakes_, &ContentAtRisk::found_in)) return;
        std::vector<Leftover> accepted;
        for (const FileDifference& file : differences_.files) {
            if (file.is_accepted() && !file.deletes()) accepted.push_back({.stored = file.path, .size = file.new_size});
        }
        std::map<std::size_t, double> shares;
        for (const auto& group : search_.search(collection_.request.after, accepted).groups) {
            for (const CopySearch::Find& find : group) shares[find.number] = find.share;
        }
        std::erase_if(stakes_, [&](const ContentAtRisk& stake) {
            return stake.is_telling && shares[stake.number] >= (stake.removal->is_only_copy ? 0.9 : 0.5);
        });
    }

    // Guesses where a deleted file may have gone when no copy of it was found.
    std::optional<std::string> may_have_gone_to(const ContentAtRisk& stake, const CopySearch::Result& result) {
        const bool is_only_copy = stake.removal->is_only_copy;
        for (const Leftover* file : result.closed) {
            if (is_only_copy || !file->in_build_folder || stake.is_named_like(*file)) return file->path;
        }
        for (const Leftover* file : result.unread) {
            if (!(file->in_build_folder || is_by_product(file->path)) || stake.is_named_like(*file)) return file->path;
        }
        if (stake.is_packed) {
            // A file that is dated before the run was probably unpacked, since unpacking restores files' times.
            const auto unpacked_file = std::ranges::find_if(
                leftovers_.files, [&](const Leftover& file) { return is_earlier(file.modified, first_tick_of_run()); });
            if (unpacked_file != leftovers_.files.end()) return unpacked_file->path;
        }
        const std::string& id = stake.removal->file->old_id;
        for (const std::string& repository : leftovers_.repositories) {
            const std::string object = fmt::format("{}/objects/{}/{}", repository, id.substr(0, 2), id.substr(2));
            if (is_only_copy && status_of(collection_.request.layers.storage, object)) return "a new repository";
        }
        const auto twin = converted_to(stake);
        return twin ? twin : reformatted_into(stake);
    }

    std::optional<std::string> reformatted_into(const ContentAtRisk& stake) {
        if (!reformats_) {
            std::vector<const Removal*> removals;
            for (const ContentAtRisk& each : stakes_) removals.push_back(each.removal);
            reformats_.emplace(collection_, removals, plain_files_);
        }
        return reformats_->reformatted_into(*stake.removal);
    }

    // The clock that dates files runs up to a tick behind, so the run's start is moved back by one tick.
    [[nodiscard]] timespec first_tick_of_run() const {
        constexpr long longest_tick = 10'000'000;
        const timespec started = collection_.request.settings.started;
        return {started.tv_sec, std::max(0L, started.tv_nsec - longest_tick)};
    }

    // Finds a new file with the deleted file's stem, as a conversion would leave. It does not count if files that stay
    // have such a twin too, because a build probably made them all.
    std::optional<std::string> converted_to(const ContentAtRisk& stake) {
        const std::string_view folder = parent_of(stake.path());
        const std::string_view tail = name_of(stake.path()).substr(first_stem_of(stake.path()).size());
        for (auto [at, end] = by_stem_.equal_range(first_stem_of(stake.path())); at != end; ++at) {
            const std::string& path = at->second->path;
            const bool is_close =
                stake.removal->is_only_copy || parent_of(path) == folder ||
                (name_of(path) != name_of(stake.path()) && name_of(path).starts_with(name_of(stake.path())));
            if (!is_close || (!path.starts_with('/') && collection_.tree.status(path))) continue;
            if (!has_staying_twin(folder, tail, path)) return path;
        }
        return std::nullopt;
    }

    // Whether a leftover beside `path`, and with its ending, has the stem of a file that stays in `folder`.
    bool has_staying_twin(std::string_view folder, std::string_view tail, std::string_view path) {
        const auto [known, is_new] = staying_twins_.try_emplace({folder, tail, parent_of(path), ending_of(path)});
        const auto is_one = [&](const auto& other) {
            return parent_of(other.second->path) == parent_of(path) &&
                   ending_of(other.second->path) == ending_of(path) &&
                   status_of(collection_.request.after, child_of(folder, other.first).append(tail));
        };
        if (is_new) known->second = std::ranges::any_of(by_stem_, is_one);
        return known->second;
    }

    const Collection& collection_;
    const Differences& differences_;
    LossVerdicts& verdicts_;
    Leftovers leftovers_;
    CopySearch search_;
    std::vector<ContentAtRisk> stakes_;
    std::multimap<std::string_view, const Leftover*> by_stem_;
    std::vector<const Leftover*> plain_files_;
    std::optional<ReformatSearch> reformats_;
    std::map<std::array<std::string_view, 4>, bool> staying_twins_;
};

}  // namespace

void guard_against_loss_to_files(const Collection& collection, const Differences& differences,
                                 const std::vector<Removal>& removals, LossVerdicts& verdicts) {
    FileLossGuard(collection, differences, verdicts).run(removals);
}

}  // namespace cordon::workspace
