#include "supervisor/patches/last_view.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/wire.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/patches/save.hpp"
#include "supervisor/sandbox/mask_layer.hpp"
#include "supervisor/sandbox/storage.hpp"

namespace cordon::supervisor {
namespace {

// The masks matter even now: without them, a folder that the agent renamed would show the secrets in it.
Fd mount_last_view(const WorkFolder& work, const UnsavedWork& unsaved) {
    const std::string& workspace = unsaved.settings.workspace;
    Mount mount{
        .masks = wire::decode<workspace::StartingPoint>(read_file(work.path(starting_point_file), SIZE_MAX)).masks,
        .new_folders = unsaved.new_folders};
    mount.masks.insert(mount.masks.end(), unsaved.settings.masks.begin(), unsaved.settings.masks.end());

    // As when the sandbox was built, the overlay's options hold only short names of ours.
    const std::string staging = work.make_folder("view", own_ids());
    make_mounts_private();
    mount_new("tmpfs", staging, MS_NODEV, "mode=700");
    check(::chdir(staging.c_str()), "cannot enter {}", staging);
    ::umask(0);
    write_mask_layer("masks", workspace, mount);
    const std::string upper = fmt::format("{}/{}", work.path(WorkFolder::storage), storage::workspace_layer);
    check(::symlink(upper.c_str(), "upper"), "cannot link to {}", upper);
    check(::symlink(workspace.c_str(), "lower"), "cannot link to {}", workspace);
    check(::mkdir("view", 0700), "cannot write in {}", staging);
    mount_new("overlay", "view", MS_RDONLY | MS_NODEV | MS_NOEXEC,
              fmt::format("lowerdir=upper:masks:lower,xino=off,{}",
                          the_caller().privileged ? "redirect_dir=on,metacopy=on" : "userxattr"));
    return open_file("view", O_RDONLY | O_DIRECTORY);
}

}  // namespace

Fd open_last_view(const WorkFolder& work, const UnsavedWork& unsaved) {
    const bool privileged = the_caller().privileged;
    const Ids own = own_ids();
    std::pair<Channel, Channel> ends = Channel::make_pair();
    const Child mounter(CLONE_NEWNS | (privileged ? 0 : CLONE_NEWUSER), [&] {
        try {
            if (!privileged) map_own_ids(own, own);
            const Fd view = mount_last_view(work, unsaved);
            ends.second.send(Say::ready, 0, {}, {view.get()});
        } catch (const std::exception& error) {
            ends.second.send_failure(error);
        }
        return 0;
    });
    ends.second.release();
    return std::move(ends.first.expect(Say::ready, "the process that mounts the run's layers").fds.at(0));
}

}  // namespace cordon::supervisor
