#pragma once

#include "base/channel.hpp"
#include "workspace/tree/layers.hpp"

// All that the supervisor and the sandbox's init say to each other.
namespace cordon::sandbox {

// The sandbox is built, and the agent is about to start.
struct SandboxHandles {
    Fd proc;
    Fd storage;
    Fd output;
    Fd workspace;  // only if it is writable
    Fd terminal;   // the master side, if the agent has a terminal
    std::vector<workspace::Layer> layers;
    Fd clues;                        // as Clues writes them
    std::vector<std::string> notes;  // for the operator
};

struct ExecFailed {
    int error_number = 0;
};

// The agent was stopped, by Ctrl-Z or by a signal of its own. This is sent only if it has a terminal.
struct AgentStopped {};

// No other process of the sandbox is left.
struct AgentExited {
    int wait_status = 0;
};

// The supervisor has given the agent's terminal its size and settings.
struct TerminalReady {};

struct PassSignal {
    int number = 0;
};

using FromInit = std::variant<Failure, SandboxHandles, ExecFailed, AgentStopped, AgentExited>;
using ChannelToInit = Channel<std::variant<TerminalReady, PassSignal>, FromInit>;
using ChannelToSupervisor = ChannelToInit::OtherEnd;

}  // namespace cordon::sandbox
