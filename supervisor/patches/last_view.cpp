#include "supervisor/patches/last_view.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/channel.hpp"
#include "base/wire.hpp"
#include "sandbox/init/mask_layer.hpp"
#include "sandbox/init/storage.hpp"
#include "sandbox/linux/child.hpp"
#include "supervisor/patches/save.hpp"

namespace cordon::supervisor {
namespace {

// The masks matter even now: without them, a folder that the agent renamed would show the secrets in it.
Fd mount_last_view(const WorkFolder& work, const UnsavedWork& unsaved) {
    const std::string& workspace = unsaved.settings.workspace;
    sandbox::Mount mount{
        .masks = wire::decode<workspace::StartingPoint>(read_file(work.path(starting_point_file), SIZE_MAX)).masks,
        .new_folders = unsaved.new_folders};
    mount.masks.insert(mount.masks.end(), unsaved.settings.masks.begin(), unsaved.settings.masks.end());

    // Symlinks with short names keep host paths, which might contain commas, out of the overlay's options.
    const std::string staging = work.make_folder("view", sandbox::own_ids());
    sandbox::make_mounts_private();
    sandbox::mount_new("tmpfs", staging, MS_NODEV, "mode=700");
    check(::chdir(staging.c_str()), "cannot enter {}", staging);
    ::umask(0);
    sandbox::write_mask_layer("masks", workspace, mount);
    const std::string upper = fmt::format("{}/{}", work.path(WorkFolder::storage), sandbox::storage::workspace_layer);
    check(::symlink(upper.c_str(), "upper"), "cannot link to {}", upper);
    check(::symlink(workspace.c_str(), "lower"), "cannot link to {}", workspace);
    std::string between;
    for (const workspace::LowerLayer& layer : unsaved.layers) {
        const std::string name = std::to_string(between.size());
        if (!sandbox::is_folder(layer.folder)) continue;
        check(::symlink(layer.folder.c_str(), name.c_str()), "cannot link to {}", layer.folder);
        sandbox::write_whiteouts(name + "c", workspace, layer.covered);
        between += fmt::format("{0}:{0}c:", name);
    }
    check(::mkdir("view", 0700), "cannot write in {}", staging);
    sandbox::mount_new("overlay", "view", MS_RDONLY | MS_NODEV | MS_NOEXEC,
                       fmt::format("lowerdir=upper:{}masks:lower,xino=off,{}", between,
                                   sandbox::the_caller().privileged ? "redirect_dir=on,metacopy=on" : "userxattr"));
    return open_file("view", O_RDONLY | O_DIRECTORY);
}

}  // namespace

Fd open_last_view(const WorkFolder& work, const UnsavedWork& unsaved) {
    const bool privileged = sandbox::the_caller().privileged;
    const Ids own = sandbox::own_ids();
    auto ends = Channel<NoMessage, std::variant<Failure, Fd>>::make_pair();
    const sandbox::Child mounter(CLONE_NEWNS | (privileged ? 0 : CLONE_NEWUSER), [&] {
        try {
            if (!privileged) sandbox::map_own_ids(own, own);
            ends.second.send(mount_last_view(work, unsaved));
        } catch (const std::exception& error) {
            ends.second.send(Failure::from(error));
        }
        return 0;
    });
    ends.second.release();
    return ends.first.expect<Fd>("the process that mounts the run's layers");
}

}  // namespace cordon::supervisor
