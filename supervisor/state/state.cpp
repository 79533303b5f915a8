#include "supervisor/state/state.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "sandbox/linux/identity.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "supervisor/state/trees.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::size_t most_private_entries = 200;
constexpr std::uint64_t most_private_bytes = std::uint64_t{2} << 30;

void expire_in(const std::string& folder) {
    struct Entry {
        std::pair<time_t, long> time;
        std::uint64_t bytes;
        std::string path;
    };
    std::vector<Entry> entries;
    for (const std::string& name : sandbox::names_in(AT_FDCWD, folder)) {
        const std::string path = folder + "/" + name;
        struct stat status{};
        if (::lstat(path.c_str(), &status) != 0) continue;
        const std::uint64_t bytes =
            S_ISDIR(status.st_mode) ? tree_size(open_file(path, O_RDONLY).get()) : status.st_size;
        entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, bytes, path});
    }
    std::ranges::sort(entries, std::greater(), &Entry::time);
    const time_t oldest = std::time(nullptr) - std::chrono::seconds(private_files_lifetime).count();
    std::uint64_t bytes = 0;
    std::size_t count = 0;
    for (const Entry& entry : entries) {
        bytes += entry.bytes;
        if (++count > most_private_entries || bytes > most_private_bytes || entry.time.first < oldest)
            remove_tree(entry.path);
    }
}

}  // namespace

std::string state_folder(const Environment& environment) {
    const std::string named = environment.get_or("XDG_STATE_HOME", "");
    return (named.starts_with('/') ? named : sandbox::the_caller().home + "/.local/state") + "/cordon";
}

std::string setup_cache_folder(const Environment& environment) {
    return environment.get_or("CORDON_CACHE_DIR", state_folder(environment) + "/setups");
}

std::string make_private_folder(const std::string& parent, const std::string& name) {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    std::string folder = parent + "/" + name;
    if (::mkdir(folder.c_str(), 0700) != 0 && errno == ENOENT) {
        std::error_code ignored;
        std::filesystem::create_directories(parent, ignored);
        ::mkdir(folder.c_str(), 0700);
    }
    return folder;
}

std::string link_target(const std::string& path) {
    std::error_code missing;
    return std::filesystem::read_symlink(path, missing);
}

void expire_private_files(const std::string& state) {
    // The caller could have put a symlink anywhere in these paths, so root deletes only what the caller could.
    const sandbox::CreateFilesAs caller(sandbox::the_caller().ids, sandbox::FileRights::owners);
    try {
        for (const char* folder : {"/undo", "/kept", "/private", "/searched"}) expire_in(state + folder);
    } catch (const Error&) {
        // Another command may be removing the same files. Otherwise the next one tries again.
    }
}

}  // namespace cordon::supervisor
