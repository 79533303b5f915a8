#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "sandbox/linux/locked_folder.hpp"

namespace cordon::sandbox {

// The way into a cgroup, for a process that cannot see the cgroup file system.
struct CgroupEntrance {
    enum Version : int { none, one, two };
    Version version = none;
    std::vector<Fd> fds;

    // Version 2 is joined at clone, through this descriptor; otherwise it is -1.
    [[nodiscard]] int for_clone() const { return version == two ? fds.at(0).get() : -1; }
    // Version 1 is joined by the new process, which must have one thread.
    void join() const;
};

// The agent's memory and process limits, enforced by the kernel. It is removed when this goes.
class Cgroup {
public:
    // Empty where no cgroup can be written.
    static std::optional<Cgroup> make(const policy::Limits& limits);
    // Removes those that killed runs left where this process would make its own.
    static void remove_abandoned();
    Cgroup(Cgroup&&) = default;
    ~Cgroup();

    [[nodiscard]] std::string_view version() const { return unified() ? "cgroup v2" : "cgroup v1"; }
    [[nodiscard]] CgroupEntrance entrance() const;

    [[nodiscard]] bool ran_out_of_memory() const;
    [[nodiscard]] bool ran_out_of_processes() const;

private:
    Cgroup() = default;
    [[nodiscard]] bool unified() const { return folders_.size() == 1; }
    [[nodiscard]] const std::string& memory() const { return folders_.front().path; }
    [[nodiscard]] const std::string& pids() const { return folders_.back().path; }

    std::vector<LockedFolder> folders_;
};

}  // namespace cordon::sandbox
