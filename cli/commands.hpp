#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/agent.hpp"
#include "policy/config/resolve.hpp"
#include "supervisor/operator.hpp"

// Each command takes its arguments as typed, returns the exit status, and throws an Error to exit 125.
namespace cordon::cli {

struct PolicyArguments {
    policy::Options options;
    std::optional<std::string> policy_file;
    std::optional<std::string> workspace;
};

struct RunArguments {
    PolicyArguments policy;
    std::optional<std::string> out;
    bool no_apply = false;
    bool fail_on_deny = false;
    bool trace_files = false;
    bool sudo = false;
    bool quiet = false;
    bool carry_on = false;  // --continue
    std::optional<std::string> from;
    std::vector<std::string> command_line;
    const supervisor::ChannelToCaller* caller = nullptr;  // under --sudo, the cordon that was started first
};

struct AgentArguments {
    std::optional<std::string> prompt;
    std::optional<std::string> prompt_file;
    agents::AgentOptions options;
};

struct ApplyArguments {
    bool forced = false;
    std::optional<std::string> digest;
    std::optional<std::string> branch;
};

int init(const std::optional<std::string>& named);
int run(const RunArguments& arguments, const std::vector<std::string>& command);
int run_agent(std::string_view name, const RunArguments& arguments, const AgentArguments& agent);
// `named` is a run's folder or id.
int apply(const std::optional<std::string>& named, const PolicyArguments& arguments, const ApplyArguments& options);
int undo(const std::optional<std::string>& named, PolicyArguments arguments);
int diff(const std::optional<std::string>& named, const std::optional<std::string>& workspace);
int runs(bool as_json);
int runs_clean(const std::string& older_than, bool forced);
int audit_show(const std::optional<std::string>& run_folder, const std::string& format);
int audit_verify(const std::optional<std::string>& run_folder, const std::optional<std::string>& digest);
int audit_learn(const std::vector<std::string>& run_folders);
int policy_show(const PolicyArguments& arguments, const std::vector<std::string>& command);
int policy_check(const std::string& file);
int policy_explain(const PolicyArguments& arguments, const std::string& method, const std::string& url);
int doctor(bool online);

}  // namespace cordon::cli
