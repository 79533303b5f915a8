#pragma once

#include <functional>
#include <string>
#include <vector>

#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/identity.hpp"

namespace cordon::supervisor {

using Strings = std::vector<std::string>;

struct WorkerRights {
    Ids ids = worker_ids;             // taken only by a privileged supervisor
    bool reads_closed_files = false;  // rootless too, such as files on which the agent ran chmod 000
    Strings writable;
    std::vector<int> descriptors;
    bool outlives_supervisor = false;
};

// A short-lived process for work on hostile bytes. It has no token, no network, and no right but to read.
class Worker {
public:
    Worker(const Caller& caller, const WorkerRights& rights, const std::function<Strings()>& work);

    // Waits for what `work` returned, or throws what it threw.
    Strings result();
    // Readable once there is a result.
    [[nodiscard]] int fd() const { return answer_.read.get(); }

private:
    Pipe answer_ = make_pipe();
    Child child_;
};

}  // namespace cordon::supervisor
