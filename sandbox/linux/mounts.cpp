#include "sandbox/linux/mounts.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"

namespace cordon::sandbox {
namespace {

void change_mount(const std::string& target, unsigned flags, mount_attr change) {
    check(::mount_setattr(AT_FDCWD, target.c_str(), flags, &change, sizeof change), "cannot set the rights of mount {}",
          target);
}

}  // namespace

void make_mounts_private() {
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make mounts private");
}

void mount_new(const char* type, const std::string& target, unsigned long flags, const std::string& options) {
    check(::mount(type, target.c_str(), type, flags | MS_NOSUID, options.c_str()), "cannot mount {}", type);
}

Fd mount_detached(const char* type, std::initializer_list<std::pair<const char*, const char*>> options) {
    const Fd draft(check(::fsopen(type, FSOPEN_CLOEXEC), "cannot mount {}", type));
    for (const auto& [name, value] : options)
        check(::fsconfig(draft.get(), FSCONFIG_SET_STRING, name, value, 0), "cannot mount {}", type);
    check(::fsconfig(draft.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "cannot mount {}", type);
    return Fd(
        check(::fsmount(draft.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC), "cannot mount {}", type));
}

void attach_mount(const Fd& mount, const std::string& target) {
    check(::move_mount(mount.get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "cannot mount at {}",
          target);
}

void bind_mount(const std::string& source, const std::string& target) {
    check(::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "cannot bind {}", source);
}

void restrict_mount(const std::string& target, MountRights rights) {
    mount_attr change{.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV};
    if (!rights.write) change.attr_set |= MOUNT_ATTR_RDONLY;
    if (!rights.run) change.attr_set |= MOUNT_ATTR_NOEXEC;
    change_mount(target, AT_RECURSIVE, change);
}

void let_mount_run(const std::string& target) {
    change_mount(target, 0, {.attr_clr = MOUNT_ATTR_NOEXEC});
}

void make_mount_read_only(const std::string& target) {
    change_mount(target, 0, {.attr_set = MOUNT_ATTR_RDONLY});
}

void enter_root(const std::string& folder) {
    check(::chdir(folder.c_str()), "cannot enter the sandbox's root");
    // This stacks the old root on the new one, from where it can be detached.
    check(::syscall(SYS_pivot_root, ".", "."), "cannot switch to the sandbox's root (pivot_root)");
    check(::umount2(".", MNT_DETACH), "cannot detach the host's files");
    check(::chdir("/"), "cannot enter the sandbox's root");
}

}  // namespace cordon::sandbox
