#include "sandbox/linux/obstacles.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

std::string likely_obstacle(int error, bool privileged) {
    if (error == ENODEV) return "the kernel lacks overlayfs; run modprobe overlay";
    if (error != EPERM && error != EACCES && error != ENOSYS && error != ENOSPC) return {};
    const auto is = [](const char* setting, const char* value) { return read_kernel_file(setting) == value; };
    if (!privileged && is("/proc/sys/user/max_user_namespaces", "0\n")) {
        return "user namespaces are off (user.max_user_namespaces is 0); use --sudo";
    }
    if (error == ENOSPC) return {};
    if (privileged) {
        return "a container needs --security-opt apparmor=unconfined --security-opt seccomp=unconfined";
    }
    if (is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")) {
        return "AppArmor restricts user namespaces, as on Ubuntu 24.04; use --sudo, or install cordon's package, "
               "which has a profile for it";
    }
    if (is("/proc/sys/kernel/unprivileged_userns_clone", "0\n")) {
        return "user namespaces are off (kernel.unprivileged_userns_clone is 0); use --sudo";
    }
    return "user namespaces may be restricted here; use --sudo, or give a container --security-opt seccomp=unconfined "
           "--security-opt apparmor=unconfined --security-opt systempaths=unconfined";
}

}  // namespace

void fail_with_cure(const std::string& what, int error, bool privileged) {
    const std::string obstacle = likely_obstacle(error, privileged);
    fail("{}{}{}", what, obstacle.empty() ? "" : "; ", obstacle);
}

}  // namespace cordon::sandbox
