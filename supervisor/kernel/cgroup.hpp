#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "policy/policy.hpp"

namespace cordon::supervisor {

// The run's memory and process limits, enforced by the kernel.
class Cgroup {
public:
    // Empty where no cgroup can be written. Calls `note` with each folder before making it; removing them is up to it.
    static std::optional<Cgroup> make(const std::string& name, const policy::Limits& limits,
                                      const std::function<void(const std::string&)>& note);

    [[nodiscard]] std::string_view version() const { return unified_ ? "cgroup v2" : "cgroup v1"; }
    // Version 2 is joined at clone, through this descriptor; it is -1 for version 1.
    [[nodiscard]] int for_clone() const { return unified_.get(); }
    // Version 1 is joined by the new process, which must have one thread.
    void join() const;

    [[nodiscard]] bool ran_out_of_memory() const;
    [[nodiscard]] bool ran_out_of_processes() const;

private:
    std::string memory_;
    std::string pids_;
    Fd unified_;
};

}  // namespace cordon::supervisor
