#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/rules/verdict.hpp"

// The records of the audit log. docs/reference/audit.md describes how they are written.
namespace cordon::audit {

inline constexpr int format_version = 1;
// The first record's `prev`.
inline constexpr std::string_view digest_before_first =
    "0000000000000000000000000000000000000000000000000000000000000000";

struct Start {
    std::vector<std::string> command;
    std::string policy_json;
    std::string model_credential;  // a variable's name, or empty
    std::string github_credential;
    std::vector<std::string> agent_held;  // the variables with a secret that the operator passed in
};

struct Request {
    std::string route;  // "model", "github" or "host"
    std::string method;
    std::string host;
    std::uint16_t port = 0;
    std::string path;
    policy::Verdict verdict;
    std::string secret;   // the injected secret's name
    unsigned status = 0;  // of cordon's own reply to a refused request; 402 means that the budget is spent
};

struct Usage {
    std::string model;
    std::uint64_t input_tokens = 0;
    std::uint64_t output_tokens = 0;
    std::uint64_t cache_read_tokens = 0;
    std::uint64_t cache_write_tokens = 0;
    double cost_usd = 0;
    bool price_guessed = false;
};

struct Response {
    std::uint64_t request = 0;  // the request's seq
    std::string host;
    unsigned status = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    double milliseconds = 0;
    std::optional<Usage> usage;
    std::vector<std::string> screened;  // names of the secrets that were taken out of the reply
    std::string error;
};

struct Dns {
    std::string name;
    policy::Verdict verdict;
};

// Traffic that is not HTTP.
struct Connect {
    std::string host;
    std::uint16_t port = 0;
    policy::Verdict verdict;
};

struct Tool {
    std::string name;
    policy::Verdict verdict;
    std::string input;            // the command, path or URL
    std::uint64_t overrules = 0;  // if the client refused an allowed call, the seq of that call's record
};

struct Exec {
    std::string name;  // the program's path
    std::vector<std::string> arguments;
    policy::Verdict verdict;
};

struct Change {
    std::string path;
    std::string kind;  // "add", "modify" or "delete"
    std::string fate;  // "accepted", "withheld" or "dropped"
    std::string reason;
    std::string flag;  // what a reviewer should know of an accepted change
};

// A file that was hidden from the agent, or in which a secret was blanked.
struct Hidden {
    std::string path;
    std::string how;  // "hidden", "blanked", or "stashed" if it can still be read from a git stash
    std::string reason;
    std::string cure;
};

// A secret that was stopped from leaving the sandbox.
struct Screened {
    std::string secret;  // its name
    std::string place;
};

struct FileDigest {
    std::string name;  // relative to the run folder
    std::string sha256;
};

struct End {
    std::string outcome;
    int exit = 0;
    bool applied = false;
    std::string message;
    std::string limits_enforced_by;  // "cgroup v2", "cgroup v1" or "rlimits and polling"
    std::vector<FileDigest> files;
};

}  // namespace cordon::audit
