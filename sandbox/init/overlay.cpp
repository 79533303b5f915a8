#include "sandbox/init/overlay.hpp"

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/init/mask_layer.hpp"

namespace cordon::sandbox {
namespace {

// With metacopy, this copies each file's attributes into the upper layer and none of its data.
void give_files_to(const std::string& folder, const std::set<uid_t>& owners, Ids agent) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        struct stat status{};
        if (::lstat(entry.path().c_str(), &status) != 0 || !owners.contains(status.st_uid)) continue;
        if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) continue;
        check(::lchown(entry.path().c_str(), agent.uid, agent.gid), "cannot give the agent {}", entry.path().native());
    }
}

// The lower layers under short names, the topmost first.
class LowerLayers {
public:
    LowerLayers(std::string name, OwnerMapper& mapper) : name_(std::move(name)), mapper_(mapper) {}

    const std::string& add_name() { return names.emplace_back(fmt::format("{}.{}", name_, names.size())); }

    // Returns false if the folder's owner was to be mapped, and cannot be.
    bool add_folder(const std::string& folder, bool maps_owner) {
        const std::string& name = add_name();
        if (!maps_owner) return check(::symlink(folder.c_str(), name.c_str()), "cannot link to {}", folder) == 0;
        check(::mkdir(name.c_str(), 0755), "cannot make a mount point for {}", folder);
        if (mapper_.bind(folder, name, owner_of(folder))) return true;
        bind_mount(folder, name);
        return false;
    }

    std::vector<std::string> names;

private:
    std::string name_;
    OwnerMapper& mapper_;
};

}  // namespace

bool needs_owner_mapping(const SandboxPlan& plan, const std::string& path, const Mount& mount) {
    if (!plan.caller.privileged) return false;
    const uid_t owner = owner_of(path).uid;
    return owner == plan.caller.ids.uid || owner == owner_of(plan.workspace).uid || mount.rights.write;
}

bool mount_overlay(const SandboxPlan& plan, const std::string& path, const std::string& target, const std::string& name,
                   OwnerMapper& mapper) {
    const Mount& mount = plan.mounts.at(path);
    const bool copies_top_layer = mount.top_layer_is_agents && mount.rights.write;
    LowerLayers lower(path == plan.workspace ? "w" : name, mapper);
    std::set<uid_t> unmapped;
    for (const workspace::LowerLayer& layer : std::span(mount.layers).subspan(copies_top_layer ? 1 : 0)) {
        if (!lower.add_folder(layer.folder, plan.caller.privileged)) unmapped.insert(owner_of(layer.folder).uid);
        if (!layer.covered.empty()) write_whiteouts(lower.add_name(), path, layer.covered);
    }
    if (mount.is_overlay() || !mount.masks.empty()) write_mask_layer(lower.add_name(), path, mount);
    if (mount.is_overlay()) {
        // A tool keeps its owner, since everyone can read it already and it can be very large.
        const bool must_own = mount.kind != Mount::Kind::tool;
        if (!lower.add_folder(path, needs_owner_mapping(plan, path, mount)) && must_own)
            unmapped.insert(owner_of(path).uid);
    }
    // A renamed folder must not lean on a lower layer, or the upper one could not be kept for a later sandbox.
    const char* features = !plan.caller.privileged ? "userxattr"
                           : unmapped.empty()      ? "redirect_dir=off"
                                                   : "redirect_dir=on";
    std::string options = fmt::format("lowerdir={},xino=off,{}", join(lower.names, ":"), features);
    if (mount.rights.write || !unmapped.empty()) {
        const std::string upper = "storage/" + name;
        make_folder_like(upper, mount.is_overlay() ? path : "");
        check(::mkdir((upper + ".work").c_str(), 0755), "cannot make a layer over {}", path);
        if (copies_top_layer) {
            using std::filesystem::copy_options;
            std::filesystem::copy(mount.layers.front().folder, upper,
                                  copy_options::recursive | copy_options::copy_symlinks);
            write_whiteouts(upper, path, mount.layers.front().covered);
        }
        // Nothing depends on the upper layer after a crash, so "volatile" can skip every sync.
        options += fmt::format(",upperdir={0},workdir={0}.work,volatile,index=off,metacopy={1}", upper,
                               unmapped.empty() ? "off" : "on");
    }
    try {
        mount_new("overlay", target, MS_NODEV, options);
    } catch (const SystemError& error) {
        if (error.code() != EINVAL && error.code() != ELOOP) throw;
        fail(
            "cannot put an overlay on {}. If something is mounted below it, use --sudo; if it holds cordon's work "
            "folder, or that is on a file system that overlayfs cannot write to, set CORDON_WORK_DIR{}",
            path, mount.layers.empty() ? "" : "; if it holds cordon's state folder, set XDG_STATE_HOME");
    }
    if (!unmapped.empty()) give_files_to(target, unmapped, plan.agent);
    return !unmapped.empty();
}

}  // namespace cordon::sandbox
