#include "workspace/apply/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"
#include "workspace/tree/starting_tree.hpp"

namespace cordon::workspace {
namespace {

// The plan's file is named after the phase, since a rename works even on a full disk.
const char* plan_name(Journal::Phase phase) {
    constexpr std::array names{"plan.staging", "plan.moving", "plan.done"};
    return names.at(static_cast<std::size_t>(phase));
}

std::string encode_plan(const Plan& plan) {
    std::string bytes = plan.workspace + '\0' + plan.stage;
    for (const Step& step : plan.steps) bytes += '\0' + (static_cast<char>(step.kind) + step.id) + '\0' + step.path;
    return bytes;
}

Plan decode_plan(std::string_view bytes) {
    const auto fields = split(bytes, '\0');
    if (fields.size() % 2 != 0 || fields[1].empty()) fail("the journal of an interrupted apply is damaged");
    Plan plan{std::string(fields[0]), std::string(fields[1])};
    for (std::size_t at = 2; at < fields.size(); at += 2) {
        plan.steps.push_back({static_cast<Step::Kind>(fields[at].at(0)), std::string(fields[at + 1]),
                              std::string(fields[at].substr(1))});
    }
    return plan;
}

bool remove_empty_folder(int root, std::string_view path) {
    const Fd parent = open_parent(root, path);
    return parent && ::unlinkat(parent.get(), std::string(name_of(path)).c_str(), AT_REMOVEDIR) == 0;
}

void remove_whole(const std::string& path) {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    if (error) throw SystemError(error.value(), "cannot remove " + path);
}

bool holds(int root, const std::string& path, std::string_view id) {
    const auto status = status_of(root, path);
    return mode_of(status) != FileMode::absent && static_cast<std::size_t>(status->st_size) <= limits::file_bytes &&
           blob_id(read_content(root, path, *status)) == id;
}

// Returns a path that could not be put back because someone has changed it since, if there is one.
std::optional<std::string> undo_steps(const Plan& plan, int root, int stage) {
    std::optional<std::string> changed;
    for (std::size_t position = plan.steps.size(); position-- > 0;) {
        const Step& step = plan.steps[position];
        const std::string slot = std::to_string(position);
        // A swap leaves the old file in this slot. Move it to the slot before, where a move_out would have put it.
        if (step.kind == Step::Kind::move_in && position > 0 && status_of(stage, slot) &&
            !holds(stage, slot, step.id) && !move_between(stage, slot, stage, std::to_string(position - 1))) {
            check(-1, "cannot put back {}", printable(step.path));
        }
        const bool in_stage = status_of(stage, slot).has_value();
        if (step.kind == Step::Kind::make_folder) {
            remove_empty_folder(root, step.path);
        } else if (step.kind == Step::Kind::set_mode) {
            const auto status = status_of(root, step.path);
            if (status && (status->st_mode & ACCESSPERMS) == step.mode_after())
                set_folder_mode(root, step.path, step.mode_before());
        } else if (step.kind == Step::Kind::move_in && !in_stage) {
            if (!holds(root, step.path, step.id)) {
                changed = step.path;
            } else if (!move_between(root, step.path, stage, slot)) {
                check(-1, "cannot take back {}", printable(step.path));
            }
        } else if (step.kind == Step::Kind::move_out && in_stage && !move_between(stage, slot, root, step.path)) {
            if (!means_outside_change(errno)) check(-1, "cannot put back {}", printable(step.path));
            changed = step.path;
        }
    }
    return changed;
}

void remove_spare_folders(const Plan& plan, int root) {
    for (const Step& step : plan.steps) {
        if (step.kind == Step::Kind::remove_folder) remove_empty_folder(root, step.path);
    }
}

}  // namespace

std::string Step::modes(mode_t before, mode_t after) {
    return fmt::format("{:03o}{:03o}", before, after);
}

mode_t Step::mode_before() const {
    return std::stoul(id.substr(0, 3), nullptr, 8);
}

mode_t Step::mode_after() const {
    return std::stoul(id.substr(3), nullptr, 8);
}

bool set_folder_mode(int root, const std::string& path, mode_t permissions) {
    const Fd folder = open_folder(root, path);
    struct stat status{};
    return folder && ::fstat(folder.get(), &status) == 0 &&
           ::fchmod(folder.get(), (status.st_mode & ALLPERMS & ~ACCESSPERMS) | permissions) == 0;
}

bool move_between(int from_root, const std::string& from, int to_root, const std::string& to) {
    const Fd source_parent = contains(from, "/") ? open_parent(from_root, from) : Fd();
    const int source = contains(from, "/") ? source_parent.get() : from_root;
    if (source < 0) return false;
    const Fd target_parent = contains(to, "/") ? open_parent(to_root, to) : Fd();
    const int target = contains(to, "/") ? target_parent.get() : to_root;
    if (target < 0) return false;
    const std::string old_name(name_of(from));
    const std::string new_name(name_of(to));
    if (::renameat2(source, old_name.c_str(), target, new_name.c_str(), RENAME_NOREPLACE) == 0) return true;
    if (errno != EINVAL) return false;
    // NFS does not support RENAME_NOREPLACE, so check for the target separately.
    if (status_of(target, new_name)) {
        errno = EEXIST;
        return false;
    }
    return ::renameat(source, old_name.c_str(), target, new_name.c_str()) == 0;
}

bool means_outside_change(int error) {
    return error == EEXIST || error == ENOENT || error == ENOTDIR || error == ELOOP;
}

std::optional<Journal> Journal::lock(const std::string& folder) {
    Journal journal;
    journal.path_ = folder;
    journal.folder_ = Fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!journal.folder_ && errno == ENOENT) return std::nullopt;
    check(journal.folder_.get(), "cannot open {}", folder);
    if (::flock(journal.folder_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
    return journal;
}

std::string Journal::make_scratch() const {
    check(::mkdirat(folder_.get(), "scratch", 0700), "cannot write in {}", path_);
    return path_ + "/scratch";
}

void Journal::begin(const Plan& plan) {
    ::mkdirat(folder_.get(), "scratch", 0700);
    create_file(folder_.get(), "scratch/plan", encode_plan(plan), 0600);
    check(::renameat(folder_.get(), "scratch/plan", folder_.get(), plan_name(Phase::staging)), "cannot write in {}",
          path_);
}

void Journal::advance(Phase from, Phase to) {
    check(::renameat(folder_.get(), plan_name(from), folder_.get(), plan_name(to)), "cannot write in {}", path_);
}

std::optional<std::string> Journal::settle() {
    std::optional<std::string> sentence;
    for (Phase phase : {Phase::staging, Phase::moving, Phase::done}) {
        const auto bytes = read_plain(folder_.get(), plan_name(phase), limits::patch_bytes);
        if (!bytes) continue;
        const Plan plan = decode_plan(*bytes);
        const std::string stage_path = child_of(plan.workspace, plan.stage);
        const Fd root(::open(plan.workspace.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        const Fd stage = open_folder(root.get(), plan.stage);
        sentence =
            fmt::format("{} the interrupted patch to {}", phase == Phase::done ? "finished" : "undid", plan.workspace);

        std::optional<std::string> changed;
        if (phase == Phase::moving && !stage) {
            sentence = fmt::format("cannot undo the interrupted patch to {}: {} is gone", plan.workspace, plan.stage);
        } else if (phase == Phase::moving) {
            changed = undo_steps(plan, root.get(), stage.get());
            // Leave the moving phase first, because in it a file missing from the stage counts as moved in.
            if (!changed) advance(std::exchange(phase, Phase::staging), Phase::staging);
        } else if (phase == Phase::done && root) {
            remove_spare_folders(plan, root.get());
        }
        if (changed) {
            *sentence += fmt::format(", but left {}, which has changed since; the files from before are in {}",
                                     printable(*changed), stage_path);
        } else if (stage) {
            remove_whole(stage_path);
        }
        check(::unlinkat(folder_.get(), plan_name(phase), 0), "cannot write in {}", path_);
    }
    // Errors are ignored, because a git left over from a killed apply may still be writing harmless files here.
    std::error_code ignored;
    std::filesystem::remove_all(path_ + "/scratch", ignored);
    return sentence;
}

}  // namespace cordon::workspace
