#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "audit/records.hpp"
#include "supervisor/workers/known_secrets.hpp"

namespace cordon::supervisor {

// The worker that passes the agent's output on to the caller: with no known secret in it, with nothing that does more
// than draw for a terminal, and with no command for a CI runner.
class Output {
public:
    struct Setup {
        const KnownSecrets& secrets;
        int out;  // what goes to standard output
        int err;  // and to standard error, or -1 if `out` has both
        bool agent_has_keyboard;
        bool under_runner;
    };
    explicit Output(const Setup& setup);

    // Readable when all has been passed on.
    [[nodiscard]] int done() const { return worker_.done(); }
    void resume() const { worker_.process().resume(); }
    // Returns the secrets that it kept in. If it is not done, what it has not passed on is lost.
    std::vector<audit::Screened> finish();

    [[nodiscard]] std::uint64_t size() const { return progress_->bytes; }
    // Why output was lost, other than to a reader that left; or 0.
    [[nodiscard]] int error() const { return progress_->error; }
    [[nodiscard]] bool ended_mid_line() const { return progress_->mid_line; }

    // In memory that the worker shares.
    struct Progress {
        std::atomic<std::uint64_t> bytes;
        std::atomic<int> error;
        std::atomic<bool> mid_line;  // on standard error
    };

private:
    std::shared_ptr<Progress> progress_;
    Worker<std::vector<audit::Screened>> worker_;
};

}  // namespace cordon::supervisor
