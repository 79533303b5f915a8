#pragma once

#include <string>
#include <vector>

#include "supervisor/state/run_index.hpp"

// Messages that a run leaves for the caller's next command to print, in case the run dies before it can.
namespace cordon::supervisor {

struct Notice {
    std::string text;
    // The text is printed by every command for as long as this path exists. With no path, it is printed once.
    std::string while_exists;
};

// It replaces the run's earlier notice. Where the state folder cannot be written, it does nothing.
void leave_notice(const RunIndex& index, const std::string& id, const Notice& notice);
void withdraw_notice(const RunIndex& index, const std::string& id);
// Returns the notices that are due from runs that have ended, and removes those that will not be printed again.
std::vector<Notice> take_notices(const RunIndex& index);

}  // namespace cordon::supervisor
