#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/wire.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/identity.hpp"

namespace cordon::supervisor {

struct WorkerRights {
    Ids ids = worker_ids;             // taken only by a privileged supervisor
    bool reads_closed_files = false;  // rootless too, such as files on which the agent ran chmod 000
    std::vector<std::string> writable;
    std::vector<int> descriptors;
    bool outlives_supervisor = false;
};

// A short-lived process for work on hostile bytes. It has no network, and no right but to read.
class Worker {
public:
    // `work` returns a value that wire::encode has made.
    Worker(const Caller& caller, const WorkerRights& rights, const std::function<std::string()>& work);

    // Waits for what the work returned, or throws what it threw.
    std::string result();
    [[nodiscard]] bool ends_within(std::chrono::milliseconds time) const;
    // Readable once it has finished, or died.
    [[nodiscard]] int done() const { return done_.read.get(); }
    [[nodiscard]] const Child& process() const { return child_; }
    // Whether or not it has finished.
    void end();

private:
    Fd file_;
    Pipe done_ = make_pipe();
    Child child_;
};

// Calls `work` in a worker and returns what it returned. Of an exception, only the message comes back.
template <typename Work>
auto in_worker(const Caller& caller, const WorkerRights& rights, const Work& work) {
    return wire::decode<decltype(work())>(Worker(caller, rights, [&] { return wire::encode(work()); }).result());
}

}  // namespace cordon::supervisor
