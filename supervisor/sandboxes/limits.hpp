#pragma once

#include <chrono>
#include <optional>

#include "sandbox/init/init.hpp"
#include "sandbox/linux/cgroup.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/ending.hpp"

namespace cordon::supervisor {

// Finds out whether the agent has reached its limit on memory, processes or disk.
class LimitWatch {
public:
    static constexpr std::chrono::milliseconds interval{100};

    LimitWatch(const sandbox::SandboxPlan& plan, const std::optional<sandbox::Cgroup>& cgroup,
               const sandbox::SandboxHandles& handles, bool on_disk);

    std::optional<Ending> check();

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] std::optional<Ending> check_processes_and_memory() const;
    std::optional<Ending> check_disk();
    [[nodiscard]] std::uint64_t measure_storage() const;

    const sandbox::SandboxPlan& plan_;
    const std::optional<sandbox::Cgroup>& cgroup_;
    const sandbox::SandboxHandles& handles_;
    bool on_disk_;
    std::uint64_t free_at_start_;
    std::uint64_t free_when_measured_;
    std::uint64_t measured_ = 0;
    Clock::time_point measure_again_;
};

}  // namespace cordon::supervisor
