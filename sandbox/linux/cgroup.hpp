#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "sandbox/linux/locked_folder.hpp"

namespace cordon::sandbox {

// The descriptors with which a process that cannot see the cgroup file system joins a cgroup.
struct CgroupEntrance {
    enum Version : int { none, one, two };
    Version version = none;
    std::vector<Fd> fds;

    // Returns the descriptor with which clone3 joins a version 2 cgroup, or -1 for any other version.
    [[nodiscard]] int for_clone() const { return version == two ? fds.at(0).get() : -1; }
    // Moves the calling process, which must have one thread, into a version 1 cgroup. Does nothing for other versions.
    void join() const;
};

// A cgroup that enforces the agent's memory and process limits. The destructor removes it.
class Cgroup {
public:
    // Empty where no cgroup can be written.
    static std::optional<Cgroup> make(const policy::Limits& limits);
    // Removes the cgroups that killed runs left behind, in the place where this process would make its own.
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
