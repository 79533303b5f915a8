#pragma once

#include <functional>
#include <string>
#include <vector>

#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/identity.hpp"

namespace cordon::supervisor {

using Strings = std::vector<std::string>;

// How strings cross between processes, in a file. pack returns false, with errno set, if it cannot write them.
bool pack(int file, const Strings& strings);
Strings unpack(int file, off_t at);

struct WorkerRights {
    Ids ids = worker_ids;             // taken only by a privileged supervisor
    bool reads_closed_files = false;  // rootless too, such as files on which the agent ran chmod 000
    Strings writable;
    std::vector<int> descriptors;
    bool outlives_supervisor = false;
};

// Where a worker leaves its result. Any process that has these descriptors can read it.
struct Answer {
    int file;
    int done;  // a pipe that ends when the worker has finished, or died

    // Waits for what the work returned, or throws what it threw.
    [[nodiscard]] Strings read() const;
};

// A short-lived process for work on hostile bytes. It has no token, no network, and no right but to read.
class Worker {
public:
    Worker(const Caller& caller, const WorkerRights& rights, const std::function<Strings()>& work);

    [[nodiscard]] Answer answer() const { return {file_.get(), done_.read.get()}; }
    Strings result();
    // Whether or not it has finished.
    void end();

private:
    Fd file_;
    Pipe done_ = make_pipe();
    Child child_;
};

}  // namespace cordon::supervisor
