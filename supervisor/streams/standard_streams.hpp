#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/process.hpp"
#include "supervisor/streams/output.hpp"

namespace cordon::supervisor {

// Copies bytes between the caller's standard streams and the agent's, which are always pipes or a terminal of cordon's
// own: a descriptor of the caller's would let the agent reopen, truncate or type into what lies behind it.
class StandardStreams {
public:
    struct Choices {
        bool terminal = false;
        std::optional<std::string> input;  // replaces the caller's standard input
        bool divert_output = false;  // the agent's standard output goes to a reader, and the reader's to the caller
        bool under_runner = false;
        bool divert_errors = false;  // its standard error goes to the reader too
    };
    StandardStreams(Choices choices, Ids agent);

    [[nodiscard]] Streams agent_streams() const;
    // The streams for the output reader, whose input is the agent's standard output.
    [[nodiscard]] Streams reader_streams() const;
    // Call once init and the reader have their copies.
    void close_their_streams();

    void start(int terminal_master, const KnownSecrets& secrets);
    Output& output() { return output_.value(); }

    // The supervisor's loop polls this, and calls move_input() when it is ready, so that input never blocks the loop.
    [[nodiscard]] pollfd input_to_wait_for() const;
    void move_input();
    // Whether Ctrl-Z was typed since this was last asked.
    bool take_suspend_key() { return std::exchange(suspend_key_, false); }
    // Whether anything was typed into the agent's terminal.
    [[nodiscard]] bool user_typed() const { return user_typed_; }

private:
    Choices choices_;
    bool errors_join_output_;
    Pipe in_;
    Pipe out_;
    Pipe err_;
    Pipe diverted_;
    std::optional<Output> output_;
    std::string pending_input_;
    std::size_t sent_ = 0;
    bool suspend_key_ = false;
    bool user_typed_ = false;
};

}  // namespace cordon::supervisor
