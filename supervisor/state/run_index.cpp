#include "supervisor/state/run_index.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>

#include "base/error.hpp"
#include "sandbox/linux/identity.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/paths.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/state/trees.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::array run_files{
    "audit.jsonl", "run.json",       "changes.patch", "withheld.patch", "output",
    "result.json", "commits.bundle", "setup.log",     "check.log",      "check-without-patch.log"};

// "20270131-235959-123456", in UTC, down to the microsecond.
std::string id_for_now() {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    std::tm utc{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", ::gmtime_r(&now.tv_sec, &utc));
    return fmt::format("{}-{:06}", date.data(), now.tv_nsec / 1000);
}

bool is_run_id(std::string_view text) {
    return text.size() == 22 && text[8] == '-' && text[15] == '-' && text.find_first_of("/.") == std::string_view::npos;
}

// Makes a folder below `parent` with a new id for its name, and returns that. Nothing, with errno set, if it fails.
std::optional<std::string> make_dated_folder(const std::string& parent) {
    for (;;) {
        std::string id = id_for_now();
        if (::mkdir((parent + "/" + id).c_str(), 0700) == 0) return id;
        if (errno != EEXIST) return std::nullopt;
    }
}

std::string make_named_folder(const std::string& out, const std::string& workspace) {
    std::string folder = sandbox::trace_named(out, workspace).real;
    if (folder == workspace) fail("--out cannot be the workspace itself; name a folder in it, or elsewhere");
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw SystemError(error.value(), "cannot make the run folder " + folder);
    for (const char* name : run_files) {
        struct stat status{};
        if (::lstat((folder + "/" + name).c_str(), &status) == 0) {
            fail("{} already holds {}; remove it, or give --out a new folder", folder, name);
        }
    }
    return folder;
}

// Values are stored as symlinks, because those are written atomically and a short one needs no disk block.
void replace_link(const std::string& path, const std::string& target) {
    const std::string draft = fmt::format("{}.{}", path, ::getpid());
    if (::symlink(target.c_str(), draft.c_str()) == 0) ::rename(draft.c_str(), path.c_str());
}

}  // namespace

RunEntry RunIndex::make_run(const std::optional<std::string>& out, const std::string& workspace) const {
    const std::string runs = out ? "" : make_private_folder(state_, "runs");
    RunEntry run{.workspace = workspace};
    if (const sandbox::CreateFilesAs owner(sandbox::the_caller().ids); out) {
        run.folder = make_named_folder(*out, workspace);
    } else if (const auto id = make_dated_folder(runs)) {
        run = {*id, sandbox::trace(runs + "/" + *id).real, workspace};
    } else {
        throw SystemError(errno, "cannot make a run folder in " + runs + " (--out can name another)");
    }
    return add(std::move(run));
}

RunEntry RunIndex::add(RunEntry run) const {
    const std::string index = make_private_folder(state_, "index");
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    if (run.id.empty()) run.id = make_dated_folder(index).value_or(id_for_now());
    const std::string entry = entry_path(run.id);
    ::mkdir(entry.c_str(), 0700);
    std::error_code ignored;
    std::filesystem::create_symlink(run.workspace, entry + "/workspace", ignored);
    if (!owns_folder(run)) std::filesystem::create_symlink(run.folder, entry + "/folder", ignored);
    return run;
}

void RunIndex::note_as_latest(const RunEntry& run) const {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    replace_link(state_ + "/latest", owns_folder(run) ? "runs/" + run.id : run.folder);
}

Fd RunIndex::lock(const std::string& id) const {
    Fd entry(::open(entry_path(id).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (entry) ::flock(entry.get(), LOCK_EX);
    return entry;
}

bool RunIndex::is_running(const std::string& id) const {
    const Fd entry(::open(entry_path(id).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return entry && ::flock(entry.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

std::vector<std::string> RunIndex::ids() const {
    std::vector<std::string> ids = sandbox::names_in(AT_FDCWD, state_ + "/index");
    std::ranges::move(sandbox::names_in(AT_FDCWD, state_ + "/runs"), std::back_inserter(ids));
    std::erase_if(ids, [](const std::string& id) { return !is_run_id(id); });
    std::ranges::sort(ids, std::greater());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
}

std::optional<RunEntry> RunIndex::find(const std::string& id) const {
    if (!is_run_id(id)) return std::nullopt;
    RunEntry run{id, link_target(entry_path(id) + "/folder"), link_target(entry_path(id) + "/workspace")};
    if (!run.folder.empty()) return run;
    const sandbox::TracedPath own = sandbox::trace(state_ + "/runs/" + id);
    run.folder = own.real;
    return own.exists || !run.workspace.empty() ? std::optional(run) : std::nullopt;
}

std::optional<RunEntry> RunIndex::find_by_folder(const std::string& folder) const {
    if (auto run = find(folder.substr(folder.rfind('/') + 1)); run && run->folder == folder) return run;
    for (const std::string& id : ids()) {
        if (link_target(entry_path(id) + "/folder") == folder) return find(id);
    }
    return std::nullopt;
}

bool RunIndex::owns_folder(const RunEntry& run) const {
    return run.folder.ends_with(run.id) && run.folder == sandbox::trace(state_ + "/runs").real + "/" + run.id;
}

std::string RunIndex::applied_to(const std::string& id) const {
    return link_target(entry_path(id) + "/applied");
}

void RunIndex::note_applied_to(const std::string& id, const std::string& workspace) const {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    const std::string link = entry_path(id) + "/applied";
    if (workspace.empty()) {
        ::unlink(link.c_str());
    } else {
        replace_link(link, workspace);
    }
}

std::string RunIndex::patch_digest(const std::string& id) const {
    return link_target(entry_path(id) + "/patch");
}

void RunIndex::note_patch_digest(const std::string& id, const std::string& sha256) const {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    replace_link(entry_path(id) + "/patch", sha256);
}

Fd RunIndex::open_private_patch(const std::string& id) const {
    return Fd(::open((private_patches(id) + "/changes.patch").c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
}

void RunIndex::remove(const RunEntry& run) const {
    // The caller could have put a symlink anywhere in these paths, so root deletes only what the caller could.
    const sandbox::CreateFilesAs caller(sandbox::the_caller().ids, sandbox::FileRights::owners);
    if (owns_folder(run)) remove_tree(run.folder);
    for (const std::string& name : sandbox::names_in(AT_FDCWD, state_ + "/undo")) {
        if (name.starts_with(run.id)) remove_tree(state_ + "/undo/" + name);
    }
    for (const char* folder : {"/kept/", "/private/", "/notices/", "/index/"}) remove_tree(state_ + folder + run.id);
}

}  // namespace cordon::supervisor
