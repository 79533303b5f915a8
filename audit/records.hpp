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
    std::string continues;                // the id of the run that this one carries on from
};

// Starts a phase of a run that has a set-up or a check. The records up to the next one belong to it.
struct Phase {
    std::string name;  // one of those below
    std::string command;

    static constexpr const char* setup = "setup";
    static constexpr const char* agent = "agent";
    static constexpr const char* setup_again = "setup_after_patch";
    static constexpr const char* check = "check";
    static constexpr const char* check_before = "check_without_patch";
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
    bool websocket = false;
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

// Something that the run probably needed, and that the sandbox lacks or forbids.
struct Missed {
    std::string name;    // such as a path, a variable or a port
    std::string reason;  // a sentence's rest, such as "exists only outside the sandbox"
    policy::Remedies remedies;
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

struct SetupResult {
    std::string command;
    std::optional<int> exit;  // empty if it did not run
    bool cached = false;      // its result came from the cache
    std::string saved_for;    // "branch" or "all", if this run added its result to the cache
    std::string cache_entry;  // the folder in the cache that it used or made
    std::string log_tail;     // if it failed
};

struct CheckResult {
    std::string command;
    std::optional<int> exit;  // empty if it did not run
    std::string verdict;      // one of those below
    std::optional<int> exit_without_patch;
    std::vector<std::string> changed_tests;    // paths in the patch
    std::vector<std::string> changed_command;  // paths in the patch that decide what the command does
    std::string log_tail;                      // if it failed

    static constexpr const char* verified = "verified";
    static constexpr const char* merged = "merged";  // it passed, but what was applied is a merge that it never saw
    static constexpr const char* failed = "failed";
    static constexpr const char* already_failing = "already_failing";
    static constexpr const char* empty = "empty";  // there is no patch to verify
    static constexpr const char* not_run = "not_run";

    [[nodiscard]] bool passed() const { return verdict == verified || verdict == merged; }
};

struct End {
    std::string outcome;
    int exit = 0;
    bool applied = false;
    std::string message;
    std::string limits_enforced_by;  // "cgroup v2", "cgroup v1" or "rlimits and polling"
    std::vector<FileDigest> files;
    std::optional<SetupResult> setup;
    std::optional<CheckResult> check;
};

}  // namespace cordon::audit
