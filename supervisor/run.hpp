#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/operator.hpp"
#include "supervisor/order.hpp"
#include "supervisor/patches/save.hpp"

namespace cordon::supervisor {

// Asks the user whether to apply a patch. Each call of `read_line` gives what they typed, or nothing if they cancelled.
using Confirm =
    std::function<bool(const SavedPatch& patch, const std::function<std::optional<std::string>()>& read_line)>;

// The callbacks and channel of a run, which are kept apart because a RunOrder holds only plain data.
struct RunHooks {
    OutputReader output_reader;
    Confirm confirm;                          // called only if the user typed into the agent's terminal
    const ChannelToCaller* caller = nullptr;  // under --sudo
};

struct RunReport {
    int exit = 0;
    bool ended_mid_line = false;     // on standard error
    std::vector<std::string> notes;  // what went wrong, or was left out
    std::string summary;
};

// Carries out one run. It ends by giving up this process's privilege, so nothing but printing the report can follow.
// It throws only before the run folder exists, or if the audit cannot be written.
RunReport run(RunOrder order, const RunHooks& hooks);

}  // namespace cordon::supervisor
