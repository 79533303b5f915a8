#include "sandbox/linux/cgroup_view.hpp"

#include <sys/mount.h>
#include <unistd.h>

#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

const std::string& view_root() {
    static const std::string root = "/sys/fs/cgroup";
    return root;
}

// The version 1 hierarchies that limit memory, processors or processes, such as "cpu,cpuacct".
std::vector<std::string> limiting_hierarchies() {
    std::vector<std::string> found;
    const std::string memberships = read_kernel_file("/proc/self/cgroup");
    for (const std::string_view line : split(memberships, '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() < 3) continue;
        if (contains(fields[1], "memory") || fields[1].starts_with("cpu") || fields[1] == "pids")
            found.emplace_back(fields[1]);
    }
    return found;
}

void mount_hierarchy(const char* type, const std::string& folder, const std::string& controllers,
                     const char* limit_name) {
    constexpr unsigned long flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
    if (::mount(type, folder.c_str(), type, flags, controllers.c_str()) != 0) return;
    const std::string limit = folder + limit_name;
    const std::uint64_t real = number_after(read_kernel_file(limit), "");
    if (::access(limit.c_str(), F_OK) == 0 &&
        (real == 0 || real > number_after(read_kernel_file(memory_limit_file), "")))
        ::mount(memory_limit_file, limit.c_str(), nullptr, MS_BIND, nullptr);
}

}  // namespace

std::vector<std::string> cgroup_view_folders() {
    std::vector<std::string> folders = limiting_hierarchies();
    for (std::string& name : folders) name = view_root() + "/" + name;
    return folders.empty() ? std::vector{view_root()} : folders;
}

void mount_cgroup_view() {
    const auto hierarchies = limiting_hierarchies();
    for (const std::string& name : hierarchies)
        mount_hierarchy("cgroup", view_root() + "/" + name, name, "/memory.limit_in_bytes");
    if (hierarchies.empty()) mount_hierarchy("cgroup2", view_root(), "", "/memory.max");
}

}  // namespace cordon::sandbox
