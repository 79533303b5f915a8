#pragma once

#include <string>
#include <vector>

#include "supervisor/state/run_index.hpp"

// What a run leaves for the caller's next command to say, in case it cannot say so itself.
namespace cordon::supervisor {

struct Notice {
    std::string text;
    std::string while_exists;  // a path; if it is empty, the text is said once
};

// It replaces the run's earlier notice. Where the state folder cannot be written, it does nothing.
void leave_notice(const RunIndex& index, const std::string& id, const Notice& notice);
void withdraw_notice(const RunIndex& index, const std::string& id);
// Those of the runs that are over.
std::vector<Notice> take_notices(const RunIndex& index);

}  // namespace cordon::supervisor
