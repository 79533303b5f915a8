#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "policy/policy.hpp"

namespace cordon::policy {

// The command line's part of a policy, as typed.
struct Options {
    std::optional<std::string> mode;
    std::vector<std::string> allow_tool;
    std::vector<std::string> allow_program;
    std::vector<std::string> allow_host;
    std::vector<std::string> forward;
    std::vector<std::string> read;  // already absolute, or starting with "~/"
    std::vector<std::string> env;
    std::vector<std::string> hide;
    std::vector<std::string> protect;  // patterns, as in the file
    std::optional<std::string> timeout;
    std::optional<std::string> budget;
    std::optional<std::string> setup;  // an empty command takes the policy's away
    std::optional<std::string> check;
    std::vector<std::string> setup_host;
    std::vector<std::string> setup_key;
    std::string folder;  // where they were typed, relative to the workspace
    std::vector<std::string> publish;
    std::vector<std::string> scratch;  // like `read`
    std::optional<std::string> memory;
    std::vector<std::string> provider;
    std::optional<Provider>
        launchers_provider;  // a launcher opens no other; Anthropic stands for all that serve Claude
};

struct PolicyFile {
    std::string path;  // absolute
    std::string text;
};

struct Sources {
    std::string workspace;
    std::optional<PolicyFile> file;
    Options options;
    std::optional<std::string> origin_url;  // names the run's repository when GITHUB_REPOSITORY is unset
};

// Merges the preset, the file and the options, without touching the disk. Throws an Error that says where a mistake is.
Policy resolve(const Sources& sources, const Environment& environment);

// Returns one line of JSON for the audit's first record. It names the passed variables but leaves out their values.
std::string to_json(const Policy& policy);

}  // namespace cordon::policy
