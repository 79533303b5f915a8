#include "supervisor/patches/rescue.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "audit/log.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "sandbox/init/storage.hpp"
#include "sandbox/linux/cgroup.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "supervisor/patches/last_view.hpp"
#include "supervisor/patches/save.hpp"
#include "supervisor/state/notices.hpp"
#include "supervisor/state/state.hpp"
#include "workspace/rules/conflict.hpp"

namespace cordon::supervisor {
namespace {

using News = std::vector<std::string>;

std::string current_boot_id() {
    return sandbox::read_kernel_file("/proc/sys/kernel/random/boot_id");
}

bool is_there(const std::string& path) {
    return ::access(path.c_str(), F_OK) == 0;
}

bool is_nearly_full(const std::string& path) {
    constexpr std::uint64_t roomy = 256 << 20;
    struct statvfs system{};
    return ::statvfs(path.c_str(), &system) == 0 && system.f_bavail * system.f_frsize < roomy;
}

class Rescue {
public:
    Rescue(const WorkFolder& work, UnsavedWork unsaved, const RunIndex& index, const Environment& environment)
        : secrets_(collect_secrets({}, environment, {})),
          work_(work),
          unsaved_(std::move(unsaved)),
          index_(index),
          storage_(work.open(WorkFolder::storage, O_RDONLY | O_DIRECTORY)) {}

    News run() {
        RunEntry run = unsaved_.run;
        const auto newest = index_.find_by_folder(run.folder);
        const bool is_its_folder = newest && newest->id == run.id && is_there(run.folder + "/audit.jsonl");
        if (is_its_folder && is_there(run.folder + "/changes.patch")) return {};
        // The patch goes to a new run folder if the old one is sealed by a finished log. It also does if --out named
        // the old one and the agent held secrets, because that folder may be about to be uploaded.
        const bool has_own_folder = is_its_folder && !is_there(run.folder + "/run.json") &&
                                    (index_.owns_folder(run) || !unsaved_.agent_held_secrets);
        const HeadLookUp look_up(secrets_, run.workspace, unsaved_.settings.search_path);

        const Fd view = open_last_view(work_, unsaved_);
        LeftWork left{work_, unsaved_.settings, secrets_, view.get(), storage_.get(), false, unsaved_.holds};
        // The overlay is mounted "volatile", so a restart may have lost some of its writes.
        if (unsaved_.boot_id != current_boot_id())
            left.holds.emplace_back("the machine has restarted since the run, so the agent's files may be cut short");
        // This command does not know those secrets.
        if (unsaved_.agent_held_secrets)
            left.holds.push_back(
                fmt::format("the run ended before it could tell whether a file {}", workspace::secret_reason));
        if (!has_own_folder) run = index_.make_run(std::nullopt, run.workspace);
        const SavedPatch saved = save_or_forget(left, run, has_own_folder);
        add_rest_of_run(saved, view.get());

        News news = saved.notes;
        const RunReference words{saved.run.id, unsaved_.apply_options};
        const std::string opening =
            fmt::format("the run {} in {} ended before it had saved the agent's edits; they are now in {}",
                        unsaved_.run.id, run.workspace, saved.run.folder);
        if (saved.has_changes()) {
            news.insert(news.end(), {opening, advice_on_unapplied(saved.collected, words)});
        } else if (size_of(open_file(saved.run.folder + "/withheld.patch", O_RDONLY).get()) > 0) {
            news.push_back(opening + "/withheld.patch");
        }
        return news;
    }

private:
    [[nodiscard]] SavedPatch save_or_forget(const LeftWork& left, const RunEntry& run, bool has_own_folder) const {
        try {
            return save_patches(left, index_, run);
        } catch (const Error&) {
            if (!has_own_folder) index_.remove(run);
            throw;
        }
    }

    // Adds the agent's output files, the change records, and what --continue needs.
    // The patch is safe by now, so a failure here is ignored.
    void add_rest_of_run(const SavedPatch& saved, int view) const {
        try {
            const Fd list = open_beneath(storage_.get(), sandbox::storage::layer_list, O_RDONLY);
            const auto layers = wire::from_file<std::vector<workspace::Layer>>(check(list.get(), "no list of layers"));
            for (const workspace::Layer& layer : layers) {
                if (layer.path != sandbox::output_folder || is_there(saved.run.folder + "/output")) continue;
                save_output(open_beneath(storage_.get(), layer.name, O_RDONLY | O_DIRECTORY).get(), saved.run.folder,
                            secrets_);
            }
            KeptRun kept = unsaved_.to_keep;
            kept.id = saved.run.id;
            kept.place =
                wire::decode<workspace::StartingPoint>(read_file(work_.path(starting_point_file), SIZE_MAX)).place;
            if (unsaved_.boot_id == current_boot_id() && !unsaved_.agent_held_secrets)
                keep_run(index_.state(), kept, unsaved_.outline, {storage_.get(), view, layers}, &saved, secrets_);
            audit::Log log(open_file(saved.run.folder + "/audit.jsonl", O_RDWR | O_APPEND | O_NOFOLLOW));
            log.take_over();
            for (const audit::Change& change : saved.collected.changes) log.append(change);
        } catch (const Error&) {
            return;
        }
    }

    KnownSecrets secrets_;
    const WorkFolder& work_;
    UnsavedWork unsaved_;
    const RunIndex& index_;
    Fd storage_;
};

bool holds_edits(const WorkFolder& work) {
    const std::string folder = work.path(WorkFolder::storage);
    return is_there(folder + "/" + sandbox::storage::layer_list) &&
           !sandbox::names_in(AT_FDCWD, folder + "/" + sandbox::storage::workspace_layer).empty();
}

// Makes the patch of an abandoned run. The folder stays marked as unsaved if a later command should try instead.
News rescue(const WorkFolder& work, const RunIndex& index, const Environment& environment) {
    News news;
    try {
        if (holds_edits(work)) {
            const auto unsaved = wire::decode<UnsavedWork>(read_file(work.path(WorkFolder::unsaved_note), SIZE_MAX));
            // Root's work area is shared by everyone who uses sudo, and one user may have several state folders.
            const bool has_own_state = sandbox::is_folder(unsaved.state);
            if (unsaved.caller != sandbox::the_caller().ids.uid || (has_own_state && unsaved.state != index.state()))
                return {};
            if (has_own_state || sandbox::is_folder(unsaved.run.workspace))
                news = Rescue(work, unsaved, index, environment).run();
        }
    } catch (const Error& error) {
        if (is_nearly_full(work.path()) || is_nearly_full(index.state())) {
            return {
                fmt::format("cannot save the edits of an earlier run yet: {}. They stay in {}; free some space, and "
                            "the next cordon command tries again",
                            error.what(), work.path())};
        }
        news = {fmt::format(
            "no patch could be made for an earlier run: {}. The files that the agent changed are kept, "
            "unchecked, in {}",
            error.what(), work.keep(fmt::format("{}/{}", WorkFolder::storage, sandbox::storage::workspace_layer)))};
    }
    work.remove(WorkFolder::unsaved_note);
    return news;
}

}  // namespace

void note_unsaved_work(const WorkFolder& work, UnsavedWork unsaved) {
    unsaved.caller = sandbox::the_caller().ids.uid;
    unsaved.boot_id = current_boot_id();
    write_all(work.open(WorkFolder::unsaved_note, O_WRONLY | O_CREAT | O_EXCL).get(), wire::encode(unsaved),
              work.path());
    // The notice lets a later command with a different work area still say where the edits are.
    const std::string command =
        fmt::format("{}CORDON_WORK_DIR={} cordon runs", sandbox::the_caller().ids.uid == ::geteuid() ? "" : "sudo ",
                    shell_word(sandbox::parent_of(sandbox::parent_of(work.path()))));
    leave_notice(
        RunIndex(unsaved.state), unsaved.run.id,
        {fmt::format(
             "the run {} in {} ended before it had saved the agent's edits, which are in {}; to make its patch: {}",
             unsaved.run.id, unsaved.run.workspace, work.path(), command),
         work.path()});
}

void note_work_saved(const WorkFolder& work, const RunIndex& index, const RunEntry& run) {
    work.remove(WorkFolder::unsaved_note);
    withdraw_notice(index, run.id);
}

std::vector<std::string> clear_abandoned_work(const Environment& environment) {
    sandbox::Cgroup::remove_abandoned();
    const RunIndex index(state_folder(environment));
    News news;
    std::vector<std::string> seen;
    for (sandbox::LockedFolder& abandoned : claim_abandoned_work(work_area(environment))) {
        const WorkFolder work(std::move(abandoned));
        seen.push_back(work.path());
        try {
            if (const auto outcome = work.recover_from_journal()) news.push_back(*outcome);
            if (work.has(WorkFolder::unsaved_note))
                std::ranges::move(rescue(work, index, environment), std::back_inserter(news));
            work.clear();
        } catch (const Error& error) {
            news.push_back(fmt::format("could not clear {}, left by a killed run: {}", work.path(), error.what()));
        }
    }
    for (Notice& notice : take_notices(index)) {
        if (std::ranges::count(seen, notice.while_exists) == 0) news.push_back(std::move(notice.text));
    }
    return news;
}

}  // namespace cordon::supervisor
