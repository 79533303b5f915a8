#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cordon::policy {

enum class Mode { review, fix };

// Who serves the model. The first four serve Claude.
enum class Provider : std::uint8_t { anthropic, bedrock, vertex, foundry, openai, gemini };

struct Files {
    std::vector<std::string> read;     // absolute; read-only at the same path
    std::vector<std::string> scratch;  // absolute; writable at the same path, but the writes are discarded
    std::vector<std::string> hide;     // the operator's gitignore-style patterns, without the defaults
    std::vector<std::string> protect;  // like `hide`; includes the policy file if that is in the workspace
    std::vector<std::string> secrets;  // absolute; the rules' secret files, which no phase may see
};

struct PassedVariable {
    std::string name;
    std::optional<std::string> value;  // if unset, the value comes from the caller's environment
};

// Where a rule's secret comes from and how it is sent. Exactly one of `env` and `file` is set.
struct SecretSource {
    std::string env;
    std::string file;
    std::string header = "Authorization";
    std::string format = "Bearer {}";
    std::string user;   // if set, the secret is this user's password in HTTP's Basic scheme
    std::string query;  // if set, the secret goes in this parameter, and in no header
};

// These are functions because g++ 12 crashes when Boost.PFR meets a braced list as a member's default.
inline std::vector<std::string> reading_methods() {
    return {"GET", "HEAD"};
}
inline std::vector<std::string> every_path() {
    return {"/**"};
}

inline std::vector<Provider> only_anthropic() {
    return {Provider::anthropic};
}

struct NetworkRule {
    std::string host;  // lower case, no trailing dot; may start with "*.", and is "*" for "@public"
    std::uint16_t port = 443;
    std::vector<std::string> methods = reading_methods();
    std::vector<std::string> paths = every_path();
    bool allow_private = false;
    std::optional<SecretSource> secret;
    std::string bundle;  // such as "@npm", if the rule came from one
    bool git = false;    // also allows the requests of a clone or fetch
    bool websocket = false;
    bool tunnel = false;   // TLS passes unopened; such a rule has no methods
    bool refuses = false;  // "!host", which wins over every other rule, on every port
};

struct Forward {
    std::uint16_t port = 0;  // on the sandbox's localhost
    std::string target_host = "localhost";
    std::uint16_t target_port = 0;
};

// A server of the agent's that can be reached on the host's loopback.
struct Published {
    std::uint16_t port = 0;  // on the host
    std::uint16_t inner_port = 0;
};

struct GitHub {
    bool enabled = true;
    std::vector<std::string> repos;  // "owner/name" in lower case; includes `own_repository`
    bool git = false;
    bool graphql = false;
    std::string api_url = "https://api.github.com";
    std::string server_url = "https://github.com";
    std::string own_repository;  // empty if the run has none
};

// USD for a million tokens.
struct Price {
    double input = 0;
    double output = 0;
    double cache_read = 0;
    // A request with more tokens than this costs more, by one factor for its input and one for its output.
    std::uint64_t long_prompt_tokens = 0;
    double long_input_factor = 1;
    double long_output_factor = 1;
};

struct Model {
    double budget_usd = 25;
    std::vector<std::string> allow;  // patterns with "*"; empty allows every model
    std::map<std::string, Price> prices;
    std::vector<Provider> providers = only_anthropic();  // whose routes are open
};

// The longest that a policy can give.
inline constexpr std::chrono::milliseconds no_time_limit = std::chrono::days(365);

struct Limits {
    std::chrono::milliseconds time = std::chrono::minutes(30);
    std::uint64_t memory = 8ULL << 30;
    std::uint64_t processes = 1024;
    std::uint64_t disk = 20ULL << 30;
    bool time_was_chosen = false;
};

// The set-up or the check.
struct ShellCommand {
    std::string text;    // empty if the run has none
    std::string folder;  // relative to the workspace

    explicit operator bool() const { return !text.empty(); }
};

struct Setup {
    ShellCommand command;
    std::vector<NetworkRule> network;  // all that it may reach
    std::vector<std::string> key;      // patterns for the files that decide its result; if empty, it is never cached
    bool secrets_after_patch = false;  // whether its rules keep their secrets when it runs on the agent's patch
};

// Which of a run's sandboxes a policy is for.
enum class Phase : std::uint8_t { agent, setup, check };

// All that one run may do: the mode's preset, the policy file and the options, merged. It holds no secret.
struct Policy {
    Mode mode = Mode::review;
    std::string workspace;              // absolute, with no symlink in it
    std::vector<std::string> tools;     // as ToolRule reads them; "@default" is expanded
    std::vector<std::string> programs;  // names, absolute paths, "@inspect", "@system", "@workspace"
    std::vector<PassedVariable> env;
    Files files;
    std::vector<NetworkRule> network;  // bundles are expanded
    std::vector<Forward> forward;
    std::vector<Published> publish;
    GitHub github;
    Model model;
    Limits limits;
    Setup setup;
    ShellCommand check;
    Phase phase = Phase::agent;
    std::string home;    // the caller's, for rules on paths
    std::string folder;  // where the agent starts, relative to the workspace
};

}  // namespace cordon::policy
