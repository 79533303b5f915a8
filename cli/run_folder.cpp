#include "cli/run_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <filesystem>

#include "base/error.hpp"
#include "supervisor/kernel/identity.hpp"
#include "supervisor/plan/paths.hpp"

namespace cordon::cli {
namespace {

constexpr std::array run_files{"audit.jsonl", "run.json", "changes.patch", "withheld.patch", "output", "result.json"};

std::string make_named_folder(const std::string& out, const std::string& workspace) {
    std::string folder = supervisor::trace_named(out, workspace).real;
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

std::string make_dated_folder(const std::string& runs) {
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", ::gmtime_r(&now, &utc));
    std::string folder = fmt::format("{}/{}-XXXXXX", runs, date.data());
    std::error_code error;
    std::filesystem::create_directories(runs, error);
    if (::mkdtemp(folder.data()) == nullptr) {
        throw SystemError(error ? error.value() : errno,
                          "cannot make a run folder in " + runs + " (--out can name another)");
    }
    return supervisor::trace(folder).real;
}

// Only a convenience: a run with --out must work where the home folder cannot be written.
void note_as_latest(const std::string& folder, const std::string& state) {
    std::error_code ignored;
    std::filesystem::create_directories(state, ignored);
    const std::string link = fmt::format("{}/latest.{}", state, ::getpid());
    // A short target fits in the link's inode, which saves writing a block.
    const std::string target(folder == state ? folder : path_below(state, folder).value_or(folder));
    if (::symlink(target.c_str(), link.c_str()) == 0) std::filesystem::rename(link, state + "/latest", ignored);
}

}  // namespace

std::string state_folder() {
    const auto environment = Environment::of_process();
    const std::string named = environment.get_or("XDG_STATE_HOME", "");
    return (named.starts_with('/') ? named : supervisor::the_caller().home + "/.local/state") + "/cordon";
}

std::string make_run_folder(const std::optional<std::string>& out, const std::string& workspace) {
    const std::string state = state_folder();
    const supervisor::CreateFilesAs owner(supervisor::the_caller().ids);
    std::string folder = out ? make_named_folder(*out, workspace) : make_dated_folder(state + "/runs");
    note_as_latest(folder, state);
    return folder;
}

std::string find_run_folder(const std::optional<std::string>& named) {
    const supervisor::Route route = supervisor::trace(named ? *named : state_folder() + "/latest");
    if (supervisor::is_folder(route.real)) return route.real;
    if (named) fail("{} is not a run folder", *named);
    fail("there is no latest run; make one with cordon run or cordon claude, or name a run folder");
}

}  // namespace cordon::cli
