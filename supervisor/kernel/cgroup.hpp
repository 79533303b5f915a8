#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "supervisor/kernel/locked_folder.hpp"

namespace cordon::supervisor {

// The run's memory and process limits, enforced by the kernel. It is removed when this goes.
class Cgroup {
public:
    // Empty where no cgroup can be written.
    static std::optional<Cgroup> make(const policy::Limits& limits);
    // Removes those that killed runs left where this process would make its own.
    static void remove_abandoned();
    Cgroup(Cgroup&&) = default;
    ~Cgroup();

    [[nodiscard]] std::string_view version() const { return unified() ? "cgroup v2" : "cgroup v1"; }
    // Version 2 is joined at clone, through this descriptor; it is -1 for version 1.
    [[nodiscard]] int for_clone() const { return unified() ? folders_.front().lock.get() : -1; }
    // Version 1 is joined by the new process, which must have one thread.
    void join() const;

    [[nodiscard]] bool ran_out_of_memory() const;
    [[nodiscard]] bool ran_out_of_processes() const;

private:
    Cgroup() = default;
    [[nodiscard]] bool unified() const { return folders_.size() == 1; }
    [[nodiscard]] const std::string& memory() const { return folders_.front().path; }
    [[nodiscard]] const std::string& pids() const { return folders_.back().path; }

    std::vector<LockedFolder> folders_;
};

}  // namespace cordon::supervisor
