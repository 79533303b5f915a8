#pragma once

#include <optional>
#include <string>
#include <variant>

#include "sandbox/init/messages.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/signals.hpp"

// How the person who started a run can interrupt it.
namespace cordon::supervisor {

// Under --sudo, the unprivileged cordon that was started first sends this, and then each signal that it gets.
struct CallerSettings {
    std::vector<Fd> standard_streams;
    Fd environment;
    mode_t umask = 0;
};
using ChannelToCaller = Channel<std::variant<sandbox::AgentStopped>, std::variant<CallerSettings, sandbox::PassSignal>>;

struct Operator {
    const Signals& signals;
    const ChannelToCaller* caller;  // null unless under --sudo
};

bool is_cancellation(int signal_number);
Ending cancelled_by(int signal_number);
Ending caller_died();
// The next signal that the caller passes on, or nothing if it has died.
std::optional<int> next_signal_from(const ChannelToCaller& caller);

// Whether the operator has cancelled, or died. It does not wait.
std::optional<Ending> pending_cancellation(const Operator& person);
// Waits for a line from the terminal. Gives the Ending instead if the operator cancels meanwhile.
std::variant<std::string, Ending> read_typed_line(const Operator& person);

}  // namespace cordon::supervisor
