#include "sandbox/linux/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::string_view cgroup_root = "/sys/fs/cgroup";

// Returns this process's folder in the hierarchy that has `controller`. An empty `controller` means version 2.
std::optional<std::string> own_cgroup(std::string_view memberships, std::string_view controller) {
    const std::string marker = fmt::format(":{}:", controller);
    for (const std::string_view line : split(memberships, '\n')) {
        const auto at = line.find(':');
        if (at == std::string_view::npos || !line.substr(at).starts_with(marker)) continue;
        const std::string_view path = line.substr(at + marker.size());
        return fmt::format("{}{}{}{}", cgroup_root, controller.empty() ? "" : "/", controller, path == "/" ? "" : path);
    }
    return std::nullopt;
}

bool may_write(const std::string& path) {
    return ::access(path.c_str(), W_OK) == 0;
}

// A version 2 cgroup that holds processes cannot have children with limits, so this finds the nearest ancestor that
// can. The run escapes the memory limits of the cgroups passed on the way, so `memory` is lowered to the least of them.
std::optional<std::string> unified_parent(std::filesystem::path folder, std::uint64_t& memory) {
    for (; folder.native().starts_with(cgroup_root); folder = folder.parent_path()) {
        const std::string controllers = read_kernel_file(folder / "cgroup.subtree_control");
        if (contains(controllers, "memory") && contains(controllers, "pids")) {
            return may_write(folder) && may_write(folder / "cgroup.procs") ? std::optional(folder.native())
                                                                           : std::nullopt;
        }
        if (const auto limit = number_after(read_kernel_file(folder / "memory.max"), ""))
            memory = std::min(memory, limit);
    }
    return std::nullopt;
}

// Returns the folders in which to make the run's cgroup: one for version 2, or the memory and pids controllers' for
// version 1. Returns none if they are not writable.
std::vector<std::string> cgroup_parents(std::uint64_t& memory) {
    const std::string memberships = read_kernel_file("/proc/self/cgroup");
    const auto memory_parent = own_cgroup(memberships, "memory");
    const auto pids_parent = own_cgroup(memberships, "pids");
    if (memory_parent) {
        if (!pids_parent || !may_write(*memory_parent) || !may_write(*pids_parent)) return {};
        return {*memory_parent, *pids_parent};
    }
    const auto parent = unified_parent(own_cgroup(memberships, "").value_or(""), memory);
    return parent ? std::vector{*parent} : std::vector<std::string>{};
}

void set_limit(const std::string& file, std::uint64_t value) {
    write_all(open_file(file, O_WRONLY).get(), std::to_string(value), file);
}

// A killed run's processes may still be exiting, so this retries. A cgroup still busy is left for the next command.
void remove_cgroup(const LockedFolder& folder) {
    for (int tries = 0; ::rmdir(folder.path.c_str()) != 0 && errno == EBUSY && tries < 200; ++tries) ::usleep(5000);
}

}  // namespace

std::optional<Cgroup> Cgroup::make(const policy::Limits& limits) {
    std::uint64_t memory = limits.memory;
    Cgroup cgroup;
    for (const std::string& parent : cgroup_parents(memory)) cgroup.folders_.push_back(make_locked_folder(parent));
    if (cgroup.folders_.empty()) return std::nullopt;
    // The agent may read its limits. Nobody else can open the folder, and so take its lock.
    for (const LockedFolder& folder : cgroup.folders_) ::fchmod(folder.lock.get(), 0711);
    const bool unified = cgroup.unified();
    set_limit(cgroup.memory() + (unified ? "/memory.max" : "/memory.limit_in_bytes"), memory);
    // The file is there only if the kernel counts swap.
    const std::string swap = cgroup.memory() + (unified ? "/memory.swap.max" : "/memory.memsw.limit_in_bytes");
    if (may_write(swap)) set_limit(swap, unified ? 0 : memory);
    set_limit(cgroup.pids() + "/pids.max", limits.processes);
    return cgroup;
}

void Cgroup::remove_abandoned() {
    std::uint64_t memory = 0;
    for (const std::string& parent : cgroup_parents(memory))
        std::ranges::for_each(claim_abandoned_folders(parent), remove_cgroup);
}

Cgroup::~Cgroup() {
    std::ranges::for_each(folders_, remove_cgroup);
}

CgroupEntrance Cgroup::entrance() const {
    CgroupEntrance entrance{unified() ? CgroupEntrance::two : CgroupEntrance::one};
    // Moving one's own thread through `tasks` skips a global lock that costs cgroup.procs many milliseconds.
    for (const LockedFolder& folder : folders_)
        entrance.fds.push_back(unified() ? open_file(folder.path, O_PATH)
                                         : open_file(folder.path + "/tasks", O_WRONLY));
    return entrance;
}

void CgroupEntrance::join() const {
    if (version != one) return;
    for (const Fd& tasks : fds) write_all(tasks.get(), "0", "a cgroup's list of tasks");
}

bool Cgroup::ran_out_of_memory() const {
    return number_after(read_kernel_file(memory() + (unified() ? "/memory.events" : "/memory.oom_control")),
                        "\noom_kill ") > 0;
}

bool Cgroup::ran_out_of_processes() const {
    return number_after(read_kernel_file(pids() + "/pids.events"), "max ") > 0;
}

}  // namespace cordon::sandbox
