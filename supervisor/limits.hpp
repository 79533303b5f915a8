#pragma once

#include <chrono>
#include <optional>

#include "supervisor/ending.hpp"
#include "supervisor/kernel/cgroup.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/sandbox/init.hpp"

namespace cordon::supervisor {

// Finds out whether the agent has reached its limit on memory, processes or disk.
class LimitWatch {
public:
    static constexpr std::chrono::milliseconds interval{100};

    LimitWatch(const SandboxPlan& plan, const std::optional<Cgroup>& cgroup, const SandboxHandles& handles,
               bool on_disk);

    std::optional<Ending> check();

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] std::optional<Ending> check_processes_and_memory() const;
    std::optional<Ending> check_disk();
    [[nodiscard]] std::uint64_t measure_storage() const;

    const SandboxPlan& plan_;
    const std::optional<Cgroup>& cgroup_;
    const SandboxHandles& handles_;
    bool on_disk_;
    std::uint64_t free_at_start_;
    std::uint64_t free_when_measured_;
    std::uint64_t measured_ = 0;
    Clock::time_point measure_again_;
};

}  // namespace cordon::supervisor
