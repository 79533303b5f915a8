#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "audit/records.hpp"
#include "supervisor/workers/known_secrets.hpp"

namespace cordon::supervisor {

// The worker that passes the agent's output on to the caller. It masks known secrets, drops terminal sequences that do
// more than draw, and breaks up commands for a CI runner.
class Output {
public:
    struct Setup {
        const KnownSecrets& secrets;
        int out;  // the source for standard output
        int err;  // the source for standard error, or -1 if `out` carries both
        bool agent_has_keyboard;
        bool under_runner;
    };
    struct Passed {
        std::vector<audit::Screened> screened;  // the secrets that were masked
        std::string end;                        // of each stream, for hints
    };

    explicit Output(const Setup& setup);

    // Readable when all has been passed on.
    [[nodiscard]] int done() const { return worker_.done(); }
    void resume() const { worker_.process().resume(); }
    // If the worker is not done, the remaining output is lost.
    Passed finish();

    [[nodiscard]] std::uint64_t size() const { return progress_->bytes; }
    // The errno with which writing the output failed, or 0. A broken pipe does not count.
    [[nodiscard]] int error() const { return progress_->error; }
    [[nodiscard]] bool ended_mid_line() const { return progress_->mid_line; }

    // This lives in memory that is shared with the worker.
    struct Progress {
        std::atomic<std::uint64_t> bytes;
        std::atomic<int> error;
        std::atomic<bool> mid_line;  // on standard error
    };

private:
    std::shared_ptr<Progress> progress_;
    Worker<Passed> worker_;
};

}  // namespace cordon::supervisor
