#pragma once

#include <sys/types.h>

#include "supervisor/kernel/channel.hpp"
#include "supervisor/sandbox/witness.hpp"

namespace cordon::supervisor {

// Readable when a child has ended or stopped. Call it before there is one.
Fd watch_children();

struct Attended {
    pid_t agent;
    bool has_terminal;
    int children;  // from watch_children()
    Witness& witness;
    const Channel& supervisor;
};

// Init's work once it is confined: answers the agent's watched calls, reaps, and passes signals on.
// Returns the agent's wait status when no other process of the sandbox is left.
int attend(const Attended& run);

}  // namespace cordon::supervisor
