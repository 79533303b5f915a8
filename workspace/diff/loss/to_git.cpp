// Guards uncommitted work that a run put into a stash, a commit or the index, and then took out of the working tree.
#include <algorithm>

#include "workspace/diff/loss/content.hpp"
#include "workspace/diff/loss/removals.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class GitLossGuard {
public:
    GitLossGuard(const Collection& collection, History& history, LossVerdicts& verdicts)
        : collection_(collection), history_(history), commits_(history.new_commits()), verdicts_(verdicts) {}

    void run(const std::vector<Removal>& removals) {
        std::vector<const Removal*> involved;
        std::vector<std::string> paths;
        for (const Removal& removal : removals) {
            if (!commits_.readable) {
                if (removal.is_only_copy) verdicts_.hold(*removal.file, "a commit that git cannot read");
            } else if (parked_in(removal) || was_committed(removal, "")) {
                involved.push_back(&removal);
                paths.push_back(removal.file->path);
            }
        }
        auto own_versions = history_.in_own_commit(paths);
        for (const Removal* removal : involved) judge(*removal, own_versions[removal->file->path]);
        for (const Removal& removal : removals) {
            if (verdicts_.is_open(*removal.file) && is_only_staged(removal))
                verdicts_.keep(*removal.file, "git's index");
        }
    }

private:
    [[nodiscard]] const Parked* parked_in(const Removal& removal) const {
        auto found = commits_.parked.find(removal.file->path);
        for (const std::string& name : removal.later_names) {
            if (found == commits_.parked.end()) found = commits_.parked.find(name);
        }
        return found == commits_.parked.end() ? nullptr : &found->second;
    }

    // Whether `test` is true for any id that the file has had in a new commit, under any of its names.
    template <typename Test>
    [[nodiscard]] bool any_committed(const Removal& removal, Test test) const {
        const auto under = [&](const std::string& name) {
            const auto ids = commits_.committed.find(name);
            return ids != commits_.committed.end() && std::ranges::any_of(ids->second, test);
        };
        return under(removal.file->path) || std::ranges::any_of(removal.later_names, under);
    }

    [[nodiscard]] bool was_committed(const Removal& removal, const std::string& other_than) const {
        return any_committed(removal, [&](const std::string& id) { return id != other_than; });
    }

    void judge(const Removal& removal, const Version& own) {
        FileDifference& file = *removal.file;
        const std::string old = collection_.old_content(file);
        const bool has_own_content = is_stored_as(old, own.id) || (!removal.is_only_copy && removal.index_id == own.id);
        if (has_own_content && file.old_mode == own.mode) return;

        const std::string now = removal.successor ? collection_.new_content(*removal.successor) : "";
        const bool is_deleted_or_reverted =
            !removal.successor || (removal.successor == &file && is_stored_as(now, own.id));
        const auto base = [&] { return own.id.empty() ? "" : history_.contents({own.id}).at(0).value_or(""); };
        if (const Parked* parked = parked_in(removal)) {
            if (is_deleted_or_reverted) return verdicts_.keep(file, parked->place);
            if (!keeps_own_lines(old, base(), now)) verdicts_.hold(file, parked->place);
        } else if (is_deleted_or_reverted) {
            if (was_committed(removal, own.id)) verdicts_.keep(file, "a commit");
        } else if (any_committed(removal, [&](const std::string& id) { return is_stored_as(old, id); }) &&
                   replaces_most(old, base(), now)) {
            verdicts_.hold(file, "a commit");
        }
    }

    // Whether `now` still has every line that the user added, and none that the user took out.
    static bool keeps_own_lines(std::string_view old, std::string_view base, std::string_view now) {
        Lines added(old);
        Lines taken_out(base);
        added.remove(base);
        taken_out.remove(old);
        const std::size_t taken_out_before = taken_out.weight();
        const bool is_telling = added.weight() + taken_out_before > 0;
        added.remove(now);
        taken_out.remove(now);
        return is_telling && added.weight() == 0 && taken_out.weight() == taken_out_before;
    }

    // Whether the content is left only in git's index, as after `git add FILE; rm FILE`.
    [[nodiscard]] bool is_only_staged(const Removal& removal) const {
        if (removal.successor || !removal.is_only_copy) return false;
        const auto is_staged = [&](const std::string& name) {
            const IndexEntry* entry = name.starts_with('/') ? nullptr : collection_.histories.entry_at_end(name);
            return entry != nullptr &&
                   is_stored_as(collection_.old_content(*removal.file), hexadecimal(entry->raw_id()));
        };
        return is_staged(removal.file->path) || std::ranges::any_of(removal.later_names, is_staged);
    }

    const Collection& collection_;
    History& history_;
    const NewCommits& commits_;
    LossVerdicts& verdicts_;
};

// Stashing also reverts a deletion, a rename or a change of mode that the user had not committed. This drops such
// reverts from the patch. They remove no content, so they are not among the removals.
void keep_parked_states(const Collection& collection, History& history, Differences& differences) {
    const auto& parked = history.new_commits().parked;
    std::vector<FileDifference*> files;
    std::vector<std::string> paths;
    for (FileDifference& file : differences.files) {
        if (!file.is_accepted()) continue;
        const auto [first, last] = parked.equal_range(file.path);
        const auto is_users = [&](const auto& entry) {
            const Version& version = entry.second.version;
            return version.mode == file.old_mode &&
                   (file.adds() || is_stored_as(collection.old_content(file), version.id));
        };
        if (std::none_of(first, last, is_users)) continue;
        files.push_back(&file);
        paths.push_back(file.path);
    }
    auto own_versions = history.in_own_commit(paths);
    for (FileDifference* file : files) {
        const Version& own = own_versions[file->path];
        if (own.mode != file->new_mode || !(file->deletes() || is_stored_as(collection.new_content(*file), own.id)))
            continue;
        file->ruling = {Fate::dropped,
                        "not reverted, because your change to it went to " + parked.find(file->path)->second.place +
                            ", which does not come back",
                        Ground::loss};
    }
}

}  // namespace

void guard_against_loss_to_git(const Collection& collection, Differences& differences,
                               const std::vector<Removal>& removals, LossVerdicts& verdicts) {
    std::map<History*, std::vector<Removal>> by_checkout;
    for (const Removal& removal : removals) by_checkout[collection.histories.of(removal.file->path)].push_back(removal);
    for (History& history : collection.histories.all()) {
        GitLossGuard(collection, history, verdicts).run(by_checkout[&history]);
        keep_parked_states(collection, history, differences);
    }
}

}  // namespace cordon::workspace
