#include "supervisor/sandboxes/limits.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/init/root.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "supervisor/state/trees.hpp"
#include "supervisor/workers/worker.hpp"

namespace cordon::supervisor {
namespace {

Ending over_limit(const char* outcome, std::string_view key, const std::string& amount) {
    return {outcome, exit_status::killed,
            fmt::format("stopped at the limit of {}; raise limits.{} in the policy{}", amount, key,
                        key == "memory" ? ", or --memory" : "")};
}

std::uint64_t free_space(int folder) {
    struct statvfs system{};
    check(::fstatvfs(folder, &system), "cannot measure the run's scratch space");
    return system.f_bavail * system.f_frsize;
}

// How much less is free now.
std::uint64_t shrinkage(std::uint64_t before, std::uint64_t now) {
    return before > now ? before - now : 0;
}

std::vector<std::string> agents_processes(int proc) {
    std::vector<std::string> names = sandbox::names_in(proc);
    std::erase_if(names,
                  [](const std::string& name) { return name == "1" || name.front() < '0' || name.front() > '9'; });
    return names;
}

// A process whose first thread has exited shows its memory only under its other threads.
std::uint64_t memory_in(int proc, const std::string& process, const char* file, std::string_view anonymous,
                        std::string_view shared) {
    for (const std::string& thread : sandbox::names_in(proc, process + "/task")) {
        const std::string text = sandbox::read_kernel_file(fmt::format("{}/task/{}/{}", process, thread, file), proc);
        if (contains(text, anonymous))
            return (sandbox::number_after(text, anonymous) + sandbox::number_after(text, shared)) * 1024;
    }
    return 0;
}

// The same holds for its open files. The paths are relative to `proc`.
std::vector<std::string> descriptors_of(int proc, const std::string& process) {
    for (const std::string& thread : sandbox::names_in(proc, process + "/task")) {
        const std::string folder = fmt::format("{}/task/{}/fd/", process, thread);
        std::vector<std::string> paths = sandbox::names_in(proc, folder);
        for (std::string& path : paths) path.insert(0, folder);
        if (!paths.empty()) return paths;
    }
    return {};
}

// Files that have no name any more, but take up space for as long as they are open.
std::uint64_t unlinked_size(int proc) {
    std::set<std::pair<dev_t, ino_t>> seen;
    std::uint64_t size = 0;
    for (const std::string& process : agents_processes(proc)) {
        for (const std::string& path : descriptors_of(proc, process)) {
            struct stat status{};
            if (::fstatat(proc, path.c_str(), &status, 0) != 0 || status.st_nlink != 0) continue;
            if (seen.emplace(status.st_dev, status.st_ino).second) size += status.st_blocks * 512;
        }
    }
    return size;
}

}  // namespace

LimitWatch::LimitWatch(const sandbox::SandboxPlan& plan, const std::optional<sandbox::Cgroup>& cgroup,
                       const sandbox::SandboxHandles& handles, bool on_disk)
    : plan_(plan),
      cgroup_(cgroup),
      handles_(handles),
      on_disk_(on_disk),
      free_at_start_(free_space(handles.storage.get())),
      free_when_measured_(free_at_start_),
      measure_again_(Clock::now() + std::chrono::seconds(2)) {}

std::optional<Ending> LimitWatch::check() {
    auto ending = check_disk();
    return ending ? ending : check_processes_and_memory();
}

std::optional<Ending> LimitWatch::check_processes_and_memory() const {
    const policy::Limits& limits = plan_.limits;
    const Ending too_many =
        over_limit(outcome::process_limit, "processes", fmt::format("{} processes and threads", limits.processes));
    const Ending too_large = over_limit(outcome::memory_limit, "memory", human_bytes(limits.memory) + " of memory");
    if (cgroup_) {
        if (cgroup_->ran_out_of_memory()) return too_large;
        return cgroup_->ran_out_of_processes() ? std::optional(too_many) : std::nullopt;
    }
    const int proc = handles_.proc.get();
    const auto processes = agents_processes(proc);
    std::uint64_t threads = 0;
    std::uint64_t resident = 0;
    for (const std::string& process : processes) {
        threads += sandbox::names_in(proc, process + "/task").size();
        resident += memory_in(proc, process, "status", "\nRssAnon:", "\nRssShmem:");
    }
    if (threads > limits.processes) return too_many;
    if (resident <= limits.memory) return std::nullopt;
    // RSS counts a shared page once for each process, so the slower PSS has to confirm that the limit is passed.
    std::uint64_t share = 0;
    for (const std::string& process : processes)
        share += memory_in(proc, process, "smaps_rollup", "\nPss_Anon:", "\nPss_Shmem:");
    return share > limits.memory ? std::optional(too_large) : std::nullopt;
}

std::optional<Ending> LimitWatch::check_disk() {
    const policy::Limits& limits = plan_.limits;
    std::uint64_t free = free_space(handles_.storage.get());
    if (!on_disk_) {
        if (free > 0) return std::nullopt;
        const std::uint64_t size = sandbox::memory_storage_size(limits);
        return over_limit(outcome::disk_limit, size == limits.disk ? "disk" : "memory",
                          human_bytes(size) + " of disk space, kept in memory");
    }
    // Free space is cheap to read, but other programs change it too, so it only decides when to measure the storage.
    if (measured_ + shrinkage(free_when_measured_, free) > limits.disk || Clock::now() > measure_again_) {
        const auto started = Clock::now();
        measured_ = measure_storage();
        free_when_measured_ = free;
        measure_again_ =
            Clock::now() + std::max<Clock::duration>(std::chrono::seconds(2), (Clock::now() - started) * 100);
        if (measured_ > limits.disk)
            return over_limit(outcome::disk_limit, "disk", human_bytes(limits.disk) + " of disk space");
    }
    constexpr std::uint64_t reserve = 256 << 20;
    if (free < std::min(reserve, free_at_start_ / 2)) {
        return Ending{outcome::disk_limit, exit_status::killed,
                      fmt::format("stopped with only {} left on the disk; free some space, or set CORDON_WORK_DIR",
                                  human_bytes(free))};
    }
    return std::nullopt;
}

std::uint64_t LimitWatch::measure_storage() const {
    const int storage = handles_.storage.get();
    return unlinked_size(handles_.proc.get()) +
           in_worker({.reads_closed_files = true, .descriptors = {storage}}, [&] { return tree_size(storage); });
}

}  // namespace cordon::supervisor
