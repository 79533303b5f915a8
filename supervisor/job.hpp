#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/screen.hpp"
#include "sandbox/plan/paths.hpp"
#include "supervisor/ending.hpp"

namespace cordon::supervisor {

// What to run, and what it needs beyond the policy.
struct Job {
    std::vector<std::string> command;
    Variables variables;
    std::map<std::string, std::string> files;
    std::vector<sandbox::Link> links;
    std::optional<std::string> input;  // in place of the caller's
    bool has_result = false;           // whether its reader writes result.json
    bool needs_model = false;
};

struct AgentOutput {
    int output;  // the agent's standard output
    int result;  // result.json, or -1
    const Screen& secrets;
};
// Reads an agent's output in a worker, whose own output goes to the caller. The ending that it returns stands unless
// the run had a worse one.
using OutputReader = std::function<Ending(const AgentOutput&)>;

}  // namespace cordon::supervisor
