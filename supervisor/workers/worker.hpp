#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/wire.hpp"
#include "sandbox/linux/child.hpp"
#include "sandbox/linux/identity.hpp"

namespace cordon::supervisor {

struct WorkerRights {
    Ids ids = sandbox::worker_ids;    // used only if the supervisor is root
    bool reads_closed_files = false;  // even rootless, it can read the caller's files whose mode forbids that
    std::vector<std::string> writable;
    std::vector<int> descriptors;
    bool outlives_supervisor = false;
};

// A short-lived process for work on hostile bytes. It has no network, and can write only where its rights say.
class WorkerProcess {
public:
    [[nodiscard]] bool ends_within(std::chrono::milliseconds time) const;
    // Readable once it has finished, or died.
    [[nodiscard]] int done() const { return done_.read.get(); }
    [[nodiscard]] const sandbox::Child& process() const { return child_; }
    // Kills it, whether or not it has finished.
    void end();

protected:
    WorkerProcess(const WorkerRights& rights, const std::function<std::string()>& work);
    std::string encoded_result();

private:
    Fd file_;
    Pipe done_ = make_pipe();
    sandbox::Child child_;
};

template <typename Result>
class Worker : public WorkerProcess {
public:
    Worker(const WorkerRights& rights, const std::function<Result()>& work)
        : WorkerProcess(rights, [&] { return wire::encode(work()); }) {}

    // Waits for what the work returned. If it threw, this throws an Error with the same message.
    Result result() { return wire::decode<Result>(encoded_result()); }
};

template <typename Work>
auto in_worker(const WorkerRights& rights, const Work& work) {
    return Worker<decltype(work())>(rights, work).result();
}

}  // namespace cordon::supervisor
