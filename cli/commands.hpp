#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/resolve.hpp"
#include "supervisor/kernel/channel.hpp"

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
    bool sudo = false;
    bool quiet = false;
    const supervisor::Channel* caller = nullptr;  // under --sudo, the cordon that was started first
};

struct ClaudeArguments {
    std::optional<std::string> prompt;
    std::optional<std::string> prompt_file;
    std::optional<std::string> instructions;
    std::optional<std::string> skills;
    std::optional<std::string> schema;
    std::optional<std::string> model;
    std::optional<std::string> program;
    std::vector<std::string> passed_on;
};

int run(const RunArguments& arguments, const std::vector<std::string>& command);
int claude(const RunArguments& arguments, const ClaudeArguments& claude_arguments);
// `named` is a run's folder or id.
int apply(const std::optional<std::string>& named, const PolicyArguments& arguments, bool forced,
          const std::optional<std::string>& digest);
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
int doctor();

}  // namespace cordon::cli
