#include "workspace/git/quarantine.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/paths.hpp"
#include "workspace/git/config.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// The files and folders that hold refs: first those that all worktrees share, then those of a single worktree.
constexpr std::array shared_ref_files{"refs", "packed-refs", "reftable", "shallow", "logs/refs/stash"};
constexpr std::array own_ref_files{"HEAD", "FETCH_HEAD", "reftable", "logs/HEAD"};

std::string quarantine_config(const std::string& common_folder) {
    const auto real = GitConfig::parse(read_following(common_folder + "/config", limits::settings_bytes).value_or(""));
    GitConfig config{{{"core", {}, "repositoryformatversion", "1"}, {"core", {}, "bare", "true"}}};
    for (const char* key : {"objectformat", "refstorage"}) {
        if (auto value = real.get(std::string("extensions.") + key))
            config.settings.push_back({"extensions", {}, key, value});
    }
    return config.format();
}

}  // namespace

Quarantine::Quarantine(const CheckoutPlace& place, const ScratchGit& git, std::string folder)
    : place_(place), git_(git), common_folder_(std::move(folder)), git_folder_(common_folder_) {
    if (place.git_folder != place.common_folder) git_folder_ += "/worktrees/own";
    for (const std::string& path : {common_folder_ + "/objects/info", common_folder_ + "/refs", git_folder_}) {
        std::filesystem::create_directories(path);
    }
    if (git_folder_ != common_folder_) write_file(git_folder_ + "/commondir", "../..\n");
    write_file(git_folder_ + "/HEAD", "ref: refs/heads/none\n");
    write_file(common_folder_ + "/config", quarantine_config(place.common_folder));
    write_file(common_folder_ + "/objects/info/alternates", place.common_folder + "/objects\n");
}

bool Quarantine::has_new_refs(const CheckoutPlace& place, const Layers& layers) {
    const auto written_in = [&](const std::string& folder) {
        return [&](const char* name) { return layers.has(child_of(folder, name)); };
    };
    return std::ranges::any_of(shared_ref_files, written_in(place.common_folder)) ||
           std::ranges::any_of(own_ref_files, written_in(place.git_folder));
}

void Quarantine::add_real_refs() {
    const Fd common = open_file(place_.common_folder, O_PATH | O_DIRECTORY);
    const Fd own = open_file(place_.git_folder, O_PATH | O_DIRECTORY);
    for (const char* name : shared_ref_files) copy(common.get(), name, child_of(common_folder_, name));
    for (const char* name : own_ref_files) copy(own.get(), name, child_of(git_folder_, name));
}

void Quarantine::add_written(const Layers& layers) {
    const auto add = [&](const std::string& from, const std::string& to, std::string_view name) {
        if (const auto stored = layers.stored_path(child_of(from, name)))
            copy(layers.storage, *stored, child_of(to, name));
    };
    for (const char* name : shared_ref_files) add(place_.common_folder, common_folder_, name);
    for (const char* name : own_ref_files) add(place_.git_folder, git_folder_, name);
    const auto objects = layers.stored_path(place_.common_folder + "/objects");
    const Fd folder = objects ? open_folder(layers.storage, *objects) : Fd();
    if (!folder) return;
    for (const FolderEntry& entry : list_folder(folder.get())) {
        if (entry.name.size() == 2) add(place_.common_folder, common_folder_, "objects/" + entry.name);
    }
    // Packs go last, because one may use up the size limit, and a large one mostly repeats the real repository.
    add(place_.common_folder, common_folder_, "objects/pack");
}

void Quarantine::copy(int root, const std::string& from, const std::string& to) {
    const auto status = limits::too_deep(from) ? std::nullopt : status_of(root, from);
    if (!status || bytes_ > limits::changed_bytes) return;
    constexpr std::size_t cost_of_a_file = 4096;
    bytes_ += cost_of_a_file;
    std::error_code ignored;
    if (S_ISDIR(status->st_mode)) {
        if (!std::filesystem::is_directory(to, ignored)) std::filesystem::remove(to, ignored);
        const Fd folder = open_folder(root, from);
        if (!folder) return;
        for (const FolderEntry& entry : list_folder(folder.get())) {
            copy(root, child_of(from, entry.name), child_of(to, entry.name));
        }
        return;
    }
    // The old copy is removed even if nothing replaces it, because overlayfs marks a deleted file with a device.
    std::filesystem::remove_all(to, ignored);
    const auto size = static_cast<std::size_t>(status->st_size);
    if (!S_ISREG(status->st_mode) || bytes_ + size > limits::changed_bytes) return;
    bytes_ += size;
    std::filesystem::create_directories(std::string(parent_of(to)), ignored);
    if (const Fd file = open_beneath(root, from, O_RDONLY | O_NONBLOCK)) {
        copy_content(file.get(), open_file(to, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), from);
    }
}

std::optional<std::string> Quarantine::ask(std::vector<std::string> arguments, std::string_view input) const {
    arguments.insert(arguments.begin(), {"--git-dir=" + git_folder_, "--literal-pathspecs"});
    return git_.ask(std::move(arguments), input);
}

ScratchGit::Result Quarantine::run(std::vector<std::string> arguments, int input) const {
    arguments.insert(arguments.begin(), "--git-dir=" + git_folder_);
    return git_.run(std::move(arguments), input);
}

void Quarantine::reach_through() const {
    for (const char* name : {"objects", "refs", "packed-refs", "reftable"}) {
        std::filesystem::remove_all(child_of(common_folder_, name));
        if (real_path(child_of(place_.common_folder, name)))
            std::filesystem::create_symlink(child_of(place_.common_folder, name), child_of(common_folder_, name));
    }
}

}  // namespace cordon::workspace
