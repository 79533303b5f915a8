#include "sandbox/linux/idmap.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "sandbox/linux/mounts.hpp"

namespace cordon::sandbox {
namespace {

// Swaps two ids and keeps all others, since overlayfs cannot copy up a file whose group is unmapped.
std::string swapping_map(unsigned first, unsigned second) {
    const auto [low, high] = std::minmax(first, second);
    std::string map = fmt::format("{} {} 1\n", low, high);
    if (low != high) map += fmt::format("{} {} 1\n", high, low);
    const auto keep = [&map](unsigned from, unsigned to) {
        if (from < to) map += fmt::format("{0} {0} {1}\n", from, to - from);
    };
    keep(0, low);
    keep(low + 1, high);
    keep(high + 1, ~0U);
    return map;
}

}  // namespace

OwnerMapper::~OwnerMapper() {
    reap_child();
}

void OwnerMapper::reap_child() {
    if (child_ > 0) ::waitpid(std::exchange(child_, 0), nullptr, 0);
}

// The kernel takes a mapping in the form of a user namespace. The child that makes the namespace exits at once, but its
// maps can be written until it is reaped. It is reaped later, as waiting for it to be scheduled would delay the start.
Fd OwnerMapper::make_mapping(Ids owner) {
    alignas(16) static std::array<char, 65536> stack;
    reap_child();
    child_ = ::clone([](void*) { return 0; }, stack.data() + stack.size(),
                     CLONE_NEWUSER | CLONE_VM | CLONE_FILES | SIGCHLD, nullptr);
    if (child_ < 0) return {};
    write_file(fmt::format("{}/{}/uid_map", proc_, child_), swapping_map(owner.uid, shown_.uid));
    write_file(fmt::format("{}/{}/gid_map", proc_, child_), swapping_map(owner.gid, shown_.gid));
    return open_file(fmt::format("{}/{}/ns/user", proc_, child_), O_RDONLY);
}

bool OwnerMapper::bind(const std::string& source, const std::string& target, Ids owner) {
    Fd& mapping = mappings_[{owner.uid, owner.gid}];
    if (!mapping) mapping = make_mapping(owner);
    if (!mapping) return false;
    const Fd tree(
        check(::open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), "cannot bind {}", source));
    mount_attr attributes{.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = static_cast<unsigned>(mapping.get())};
    if (::mount_setattr(tree.get(), "", AT_EMPTY_PATH, &attributes, sizeof attributes) != 0) return false;
    attach_mount(tree, target);
    return true;
}

}  // namespace cordon::sandbox
