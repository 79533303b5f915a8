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
    std::optional<std::string> input;  // replaces the caller's standard input
    bool has_result = false;           // whether the job's OutputReader writes result.json
    bool needs_model = false;
    std::string folder;                // to start in, if not the current one
    std::vector<std::string> starter;  // as in sandbox::PlanRequest
    std::vector<std::string> advice;   // for the closing summary
};

struct AgentOutput {
    int output;  // the agent's standard output
    int result;  // result.json, or -1
    const Screen& secrets;
};
// Reads an agent's output in a worker, whose own output goes to the caller. A failure that it returns becomes the run's
// ending if the command succeeded, and supplies the message if the command failed.
using OutputReader = std::function<Ending(const AgentOutput&)>;

}  // namespace cordon::supervisor
