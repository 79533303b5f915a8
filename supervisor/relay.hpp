#pragma once

#include <poll.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/process.hpp"
#include "supervisor/kernel/identity.hpp"

namespace cordon::supervisor {

// Copies bytes between the caller's standard streams and the agent's, which are always pipes or a terminal of cordon's
// own: a descriptor of the caller's would let the agent reopen, truncate or type into what lies behind it.
class Relay {
public:
    struct Choices {
        bool terminal = false;
        std::optional<std::string> input;  // in place of the caller's
        bool divert_output = false;        // standard output goes to take_diverted_output() instead
    };
    Relay(Choices choices, Ids agent);

    [[nodiscard]] Streams agent_streams() const;
    // Call once init has its copies.
    void close_agent_streams();
    Fd take_diverted_output() { return std::move(out_.read); }

    void start(int terminal_master);

    // The stream that goes `to` standard output or error gets its thread when it has something to pass on.
    [[nodiscard]] pollfd first_output_to_wait_for(int to) const;
    void take_first_output(int to, short events);

    // Input is moved from the supervisor's loop, which it can never block.
    [[nodiscard]] pollfd input_to_wait_for() const;
    void move_input();
    // Whether Ctrl-Z was typed since this was last asked.
    bool take_suspend_key() { return std::exchange(suspend_key_, false); }
    // Whether anything was typed into the agent's terminal.
    [[nodiscard]] bool user_typed() const { return user_typed_; }

    // Reaches its end of file when all output has been passed on.
    [[nodiscard]] int output_done() const { return done_.read.get(); }
    [[nodiscard]] std::uint64_t output_size() const { return progress_->bytes; }
    // Why output was lost, other than to a reader that left; or 0.
    [[nodiscard]] int output_error() const { return progress_->error; }
    [[nodiscard]] bool ended_mid_line() const { return progress_->mid_line; }

private:
    struct Progress {
        std::atomic<std::uint64_t> bytes;
        std::atomic<int> error;
        std::atomic<bool> mid_line;
    };
    void start_output(Fd from, int to, bool shares_standard_error);

    Choices choices_;
    bool errors_join_output_;
    Pipe in_;
    Pipe out_;
    Pipe err_;
    Pipe done_ = make_pipe();
    std::string pending_input_;
    std::size_t sent_ = 0;
    bool suspend_key_ = false;
    bool user_typed_ = false;
    std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
};

}  // namespace cordon::supervisor
