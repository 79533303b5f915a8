#include "workspace/apply.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/digests.hpp"
#include "workspace/files.hpp"
#include "workspace/hunks.hpp"
#include "workspace/judge.hpp"
#include "workspace/limits.hpp"
#include "workspace/survey.hpp"
#include "workspace/transaction.hpp"

namespace cordon::workspace {
namespace {

// One for each path: a deletion followed by an addition becomes one change.
std::vector<Proposal> proposals_in(const Patch& patch) {
    std::map<std::string_view, Proposal> by_path;
    for (const PatchEntry& entry : patch.entries) {
        Proposal& proposal = by_path.try_emplace(entry.path, Proposal{entry.path, entry.old_mode}).first->second;
        proposal.new_mode = entry.new_mode;
        proposal.link_target = entry.link_target;
    }
    std::vector<Proposal> proposals;
    for (auto& [path, proposal] : by_path) proposals.push_back(std::move(proposal));
    return proposals;
}

mode_t permissions_of_a_new_file() {
    const mode_t mask = ::umask(0777);
    ::umask(mask);
    return 0666 & ~mask;
}

class Application {
public:
    Application(const Patch& patch, StartingTree& tree, const std::string& scratch, const std::string& search_path)
        : patch_(patch), tree_(tree), hunks_(scratch, search_path), renames_(scratch, search_path) {}

    // Checks that each file is as the patch expects, and hands it to git.
    void read_old_files() {
        for (const PatchEntry& entry : patch_.entries) {
            const auto [at, first] = replacements_.try_emplace(entry.path, Replacement{entry.path});
            const auto status = first ? tree_.status(entry.path) : std::nullopt;
            const std::string content = read_expected(entry, status);
            if (entry.old_mode != FileMode::absent) at->second.old_status = status;
            if (entry.new_mode == FileMode::absent && entry.old_mode != FileMode::symlink && !content.empty()) {
                deleted_[blob_id(content)] = entry.path;
                // Comparing contents is slow, so it is only for a file that would otherwise be opened up.
                if ((usual_permissions_ & ~status->st_mode) != 0) renames_.add_deleted(entry.path, content);
            }
            count_bytes(content.size());
            numbers_.push_back(hunks_.add(content, entry));
        }
    }

    // Trusts nothing that git made until it has the id that the patch promised.
    std::vector<Replacement> make_new_files() {
        hunks_.apply();
        for (std::size_t position = 0; position < patch_.entries.size(); ++position) {
            const PatchEntry& entry = patch_.entries[position];
            const std::size_t number = numbers_[position];
            const std::string content = hunks_.result(number);
            const std::string id = blob_id(content);
            count_bytes(content.size());
            if (!id.starts_with(entry.new_id) || (entry.new_mode == FileMode::absent && !content.empty()) ||
                (entry.new_mode == FileMode::symlink && content != entry.link_target)) {
                fail("the patch is damaged: its hunks for {} do not give what it promises", printable(entry.path));
            }
            Replacement& replacement = replacements_.at(entry.path);
            const FileMode on_disk = mode_of(replacement.old_status);
            replacement.new_mode = entry.old_mode == entry.new_mode ? on_disk : entry.new_mode;
            replacement.new_id = id;
            replacement.new_content = [this, number] { return hunks_.result(number); };
            find_forebear(replacement, content);
        }
        for (const auto& [from, to] : renames_.find()) replacements_.at(to).takes_after = from;
        std::vector<Replacement> replacements;
        for (auto& [path, replacement] : replacements_) replacements.push_back(std::move(replacement));
        return replacements;
    }

private:
    // An edited or renamed file keeps its permissions.
    void find_forebear(Replacement& replacement, std::string_view content) {
        if (replacement.new_mode == FileMode::absent || replacement.new_mode == FileMode::symlink) return;
        if (replacement.old_status && S_ISREG(replacement.old_status->st_mode)) {
            replacement.takes_after = replacement.path;
        } else if (const auto origin = deleted_.find(replacement.new_id); origin != deleted_.end()) {
            replacement.takes_after = origin->second;
        } else {
            renames_.add_new(replacement.path, content);
        }
    }

    std::string read_expected(const PatchEntry& entry, const std::optional<struct stat>& status) {
        const FileMode on_disk = mode_of(status);
        if (entry.old_mode == FileMode::absent) {
            if (status && !S_ISDIR(status->st_mode)) refuse_mismatch(entry);
            return {};
        }
        if (on_disk == FileMode::absent || (on_disk == FileMode::symlink) != (entry.old_mode == FileMode::symlink)) {
            refuse_mismatch(entry);
        }
        std::string content = read_content(tree_.fd(), entry.path, *status);
        if (!blob_id(content).starts_with(entry.old_id)) refuse_mismatch(entry);
        return content;
    }

    [[noreturn]] void refuse_mismatch(const PatchEntry& entry) const {
        const auto proposals = proposals_in(patch_);
        const auto is_gone = [&](const Proposal& proposal) {
            return proposal.new_mode != FileMode::absent || mode_of(tree_.status(proposal.path)) == FileMode::absent;
        };
        const auto is_written = [&](const PatchEntry& other) {
            if (other.new_mode == FileMode::absent) return true;
            const auto status = tree_.status(other.path);
            return mode_of(status) == other.new_mode && !other.new_id.empty() &&
                   blob_id(read_content(tree_.fd(), other.path, *status)).starts_with(other.new_id);
        };
        if (std::ranges::all_of(proposals, is_gone) && std::ranges::all_of(patch_.entries, is_written)) {
            throw Conflict("the patch is already applied to " + tree_.path());
        }
        refuse_outside_change(entry.path);
    }

    void count_bytes(std::size_t bytes) {
        bytes_ += bytes;
        if (bytes_ > limits::changed_bytes) fail("the patch changes more than {}", human_bytes(limits::changed_bytes));
    }

    const Patch& patch_;
    StartingTree& tree_;
    HunkApplier hunks_;
    RenameFinder renames_;
    mode_t usual_permissions_ = permissions_of_a_new_file();
    std::map<std::string_view, Replacement> replacements_;
    std::map<std::string, std::string> deleted_;  // paths by id
    std::vector<std::size_t> numbers_;            // one for each entry
    std::size_t bytes_ = 0;
};

std::size_t check_and_apply(const ApplyRequest& request, const Patch& patch, Journal& journal) {
    const auto workspace = real_path(request.workspace);
    if (!workspace) check(-1, "cannot open {}", request.workspace);
    const std::string fresh = request.listing.empty() ? survey({.folder = *workspace}).listing : "";
    StartingTree tree(*workspace, request.listing.empty() ? fresh : request.listing);
    // Applies to one workspace take turns. Where locks do not work, the checks on each move still hold.
    TEMP_FAILURE_RETRY(::flock(tree.fd(), LOCK_EX));

    const PathRules rules(request.hide, request.protect);
    Judge judge(tree, rules);
    std::vector<Proposal> proposals = proposals_in(patch);
    for (const Proposal& proposal : proposals) refuse_unless_accepted(proposal.path, judge.rule_on_path(proposal));

    Application application(patch, tree, journal.make_scratch(), request.search_path);
    application.read_old_files();
    judge.rule_on_whole(proposals);
    for (const Proposal& proposal : proposals) {
        // At this point a change is withheld only if something stands in its way.
        if (proposal.ruling.fate == Fate::withheld) {
            throw Conflict(
                fmt::format("the patch cannot make {}: {}", printable(proposal.path), proposal.ruling.reason));
        }
        refuse_unless_accepted(proposal.path, proposal.ruling);
    }
    replace_all(tree, application.make_new_files(), journal);
    return proposals.size();
}

}  // namespace

std::size_t apply_patch(const ApplyRequest& request) {
    ::lseek(request.patch, 0, SEEK_SET);
    const std::string text = read_all(request.patch, limits::patch_bytes, "the patch");
    const Patch patch = read_patch(text);
    refuse_obstacles(patch);
    if (patch.entries.empty()) return 0;

    auto journal = Journal::lock(request.journal);
    if (!journal) fail("cannot use {} as a journal: it is missing or in use", request.journal);
    std::size_t changed = 0;
    try {
        changed = check_and_apply(request, patch, *journal);
    } catch (...) {
        journal->settle();
        throw;
    }
    try {
        journal->settle();
    } catch (const Error&) {
        // The patch is in. What is left is tidying, which stays in the journal for recover_apply.
        return changed;
    }
    return changed;
}

std::optional<std::string> recover_apply(const std::string& journal) {
    auto locked = Journal::lock(journal);
    return locked ? locked->settle() : std::nullopt;
}

}  // namespace cordon::workspace
