#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/job.hpp"
#include "supervisor/layers/kept_runs.hpp"
#include "supervisor/sandboxes/proxy_process.hpp"
#include "supervisor/workers/known_secrets.hpp"

// The process that the operator starts has the tokens in its environment. It works out a RunOrder, hands the
// tokens to a proxy, and then replaces itself with the supervisor, which has no managed token and none of the caller's
// variables.
namespace cordon::supervisor {

struct RunSettings {
    std::optional<std::string> out;  // the run folder
    bool apply = true;
    bool fail_on_deny = false;
    std::string apply_options;              // what a later `cordon apply` needs, to follow the same rules
    std::vector<std::string> command_line;  // for `ps` to show
    Variables own_variables;                // what cordon's own processes need from the environment
    bool quiet = false;
    policy::Reach reach;                  // of the policy as the operator gave it
    std::unique_ptr<EarlierRun> earlier;  // the run to carry on from
    bool trace_files = false;
};

// The set-up's or the check's sandbox.
struct StepOrder {
    policy::Policy policy;
    sandbox::SandboxPlan draft;
    ProxyRecipe proxy;
};

struct SetupOrder {
    StepOrder first;
    StepOrder after_patch;
    std::string cache_folder;
    std::string default_tip;  // as in workspace::ProvenanceRequest
};

// All that the supervisor needs, as plain data.
struct RunOrder {
    policy::Policy policy;
    RunSettings settings;
    std::variant<sandbox::SandboxPlan, Ending> draft;  // the plan before its survey, or why planning failed
    std::optional<std::string> input;
    bool has_result = false;
    audit::Start start;

    workspace::GitEnvironment git;
    std::string search_path;
    std::string state_folder;
    std::string work_area;
    bool under_runner = false;

    KnownSecrets secrets;
    StartedProxy proxy;
    bool is_agent = false;  // rather than any command
    std::unique_ptr<SetupOrder> setup;
    std::unique_ptr<StepOrder> check;
    std::vector<std::string> advice;             // for the closing summary
    std::vector<std::string> callers_variables;  // the names of those that hold no secret
};

// Starts the proxy, and changes no file. Throws if the run must not begin.
RunOrder prepare_run(const policy::Policy& policy, const Job& job, RunSettings settings);

// The sandbox that a run would get.
sandbox::SandboxPlan preview(const policy::Policy& policy, const Job& job);

}  // namespace cordon::supervisor
