#pragma once

#include <string>
#include <vector>

// Runtimes such as the JVM size themselves by the limits that they find below /sys/fs/cgroup.
namespace cordon::sandbox {

// A file in the sandbox that holds the policy's memory limit.
inline constexpr const char* memory_limit_file = "/run/cordon/memory-limit";

// The mount points that mount_cgroup_view needs.
std::vector<std::string> cgroup_view_folders();

// Mounts this process's own cgroups read-only, in a new cgroup namespace. Where the run has no cgroup of its own,
// `memory_limit_file` covers a higher limit. It confines nothing, so whatever the kernel refuses is left out.
void mount_cgroup_view();

}  // namespace cordon::sandbox
