#pragma once

#include <string>
#include <vector>
#include "audit/records.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/order.hpp"

namespace cordon::supervisor {

// What a sandbox left that could explain why its command failed.
struct Aftermath {
    const sandbox::SandboxPlan& plan;
    const policy::Policy& policy;
    bool failed = false;
    std::string output;  // its end
    int clues = -1;      // from init
};

// Finds what the command missed that exists outside, or tried that cordon forbids. The work is done in a worker, and
// only after a failure or under --trace-files.
std::vector<audit::Missed> find_missed(const Aftermath& aftermath, const RunOrder& order);

}  // namespace cordon::supervisor
