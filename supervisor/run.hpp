#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/patches/save.hpp"
#include "supervisor/plan/plan.hpp"

namespace cordon::supervisor {

struct Reading {
    int output;  // the agent's standard output
    int result;  // result.json, or -1
    const Screen& secrets;
};
// Reads in a worker, whose own output goes to the caller. The ending that it returns stands unless the run had a worse
// one.
using OutputReader = std::function<Ending(const Reading&)>;

// What to run, and what it needs beyond the policy.
struct Job {
    std::vector<std::string> command;
    Variables variables;
    std::map<std::string, std::string> files;
    std::vector<Link> links;
    std::optional<std::string> input;  // in place of the caller's
    OutputReader output_reader;
    bool has_result = false;
    bool needs_model = false;
};

// Asks the user whether to apply a patch. Each call of `read_line` gives what they typed, or nothing if they cancelled.
using Confirm =
    std::function<bool(const SavedPatch& patch, const std::function<std::optional<std::string>()>& read_line)>;

struct RunSettings {
    std::optional<std::string> out;  // the run folder
    bool apply = true;
    bool fail_on_deny = false;
    std::string apply_options;        // what a later `cordon apply` needs, to follow the same rules
    Confirm confirm;                  // called only if the user typed into the agent's terminal
    const Channel* caller = nullptr;  // under --sudo
};

struct RunReport {
    int exit = 0;
    bool ended_mid_line = false;     // on standard error
    std::vector<std::string> notes;  // what went wrong, or was left out
    std::string summary;
};

// The sandbox that a run would get. Starts nothing.
SandboxPlan preview(const policy::Policy& policy, const Job& job);

// The life of one run. It wipes this process's environment and ends by giving up its privilege, so nothing but
// printing the report can follow. Throws only before the run folder exists, or if the audit cannot be written.
RunReport run(const policy::Policy& policy, const Job& job, const RunSettings& settings);

}  // namespace cordon::supervisor
