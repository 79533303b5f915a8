#include "supervisor/kernel/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "supervisor/kernel/proc_files.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::string_view cgroup_root = "/sys/fs/cgroup";

// This process's folder in the hierarchy that has `controller`; version 2's has none.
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

// A version 2 cgroup with processes in it can have no limited children, so the run's goes beside it, or higher up.
// Lowers `memory` to any limit that this leaves behind.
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

void set_limit(const std::string& file, std::uint64_t value) {
    write_all(open_file(file, O_WRONLY).get(), std::to_string(value), file);
}

}  // namespace

std::optional<Cgroup> Cgroup::make(const std::string& name, const policy::Limits& limits,
                                   const std::function<void(const std::string&)>& note) {
    const std::string memberships = read_kernel_file("/proc/self/cgroup");
    std::uint64_t memory = limits.memory;
    auto memory_parent = own_cgroup(memberships, "memory");
    auto pids_parent = own_cgroup(memberships, "pids");
    const bool unified = !memory_parent;
    if (unified) memory_parent = pids_parent = unified_parent(own_cgroup(memberships, "").value_or(""), memory);
    if (!memory_parent || !pids_parent || !may_write(*memory_parent) || !may_write(*pids_parent)) return std::nullopt;

    const auto make_below = [&](const std::string& parent) {
        std::string folder = parent + "/" + name;
        note(folder);
        check(::mkdir(folder.c_str(), 0755), "cannot make the cgroup {}", folder);
        return folder;
    };
    Cgroup cgroup;
    cgroup.memory_ = make_below(*memory_parent);
    cgroup.pids_ = unified ? cgroup.memory_ : make_below(*pids_parent);
    set_limit(cgroup.memory_ + (unified ? "/memory.max" : "/memory.limit_in_bytes"), memory);
    // The file is there only if the kernel counts swap.
    const std::string swap = cgroup.memory_ + (unified ? "/memory.swap.max" : "/memory.memsw.limit_in_bytes");
    if (may_write(swap)) set_limit(swap, unified ? 0 : memory);
    constexpr std::uint64_t most_pids = 1 << 22;
    set_limit(cgroup.pids_ + "/pids.max", std::min(limits.processes + 1, most_pids));  // one more, for init
    if (unified) cgroup.unified_ = open_file(cgroup.memory_, O_PATH);
    return cgroup;
}

void Cgroup::join() const {
    if (unified_) return;
    // Moving one's own thread through `tasks` skips a global lock that costs cgroup.procs many milliseconds.
    for (const std::string& folder : {memory_, pids_}) set_limit(folder + "/tasks", 0);
}

bool Cgroup::ran_out_of_memory() const {
    return number_after(read_kernel_file(memory_ + (unified_ ? "/memory.events" : "/memory.oom_control")),
                        "\noom_kill ") > 0;
}

bool Cgroup::ran_out_of_processes() const {
    return number_after(read_kernel_file(pids_ + "/pids.events"), "max ") > 0;
}

}  // namespace cordon::supervisor
