#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "audit/log.hpp"
#include "base/environment.hpp"
#include "base/fd.hpp"
#include "base/screen.hpp"
#include "policy/policy.hpp"

// All that the supervisor knows of the proxy.
namespace cordon::proxy {

// The tokens, and where each goes. No copy of a token outlives this object.
class Upstreams {
public:
    // Throws if the settings are incomplete, or would send a token in the clear.
    Upstreams(const policy::Policy& policy, const Environment& environment);
    Upstreams(Upstreams&&) noexcept;
    ~Upstreams();

    // The names of the variables in use; empty if there is none.
    [[nodiscard]] std::string model_credential() const;
    [[nodiscard]] std::string github_credential() const;
    // A sentence if the operator chose a provider that the model route does not serve, or empty.
    [[nodiscard]] const std::string& other_provider() const;
    // Every managed token.
    [[nodiscard]] const Screen& tokens() const;
    // The routes' addresses and a placeholder for each token.
    [[nodiscard]] Variables agent_variables() const;
    // What the proxy reads after it is confined, beside the resolver's files: the certificates that it trusts.
    [[nodiscard]] std::vector<std::string> readable_paths() const;

    struct Settings;
    [[nodiscard]] const Settings& settings() const { return *settings_; }

private:
    std::unique_ptr<Settings> settings_;
};

// The sandbox's loopback device also has this address, which makes 198.18.0.0/15 local. The DNS stub is there.
inline constexpr std::string_view capture_address = "198.18.0.1";
inline constexpr int capture_prefix_length = 15;
// The MCP endpoint with the GitHub tool, as the agent reaches it.
std::string mcp_url();

// Call inside the sandbox's network namespace. The result goes to serve().
std::vector<Fd> open_listeners(const policy::Policy& policy);

// The run's CA certificate, without its key.
struct Trust {
    std::string pem;
    std::string java_keystore;
};

// What init saw the agent attempt. Each is one packet on the `sightings` socket, cut off after the used part of `text`.
struct Sighting {
    enum class Kind : std::uint8_t { exec_allowed, exec_refused, connect };
    Kind kind = Kind::connect;
    std::uint16_t port = 0;
    // For an exec, the program's path and then its arguments, each ending in a zero byte.
    // For a connect, the numeric address, which is never a loopback one.
    std::array<char, 4092> text;
};

struct Handover {
    std::vector<Fd> listeners;
    Fd sightings;  // SOCK_SEQPACKET; its end of file means that the sandbox is gone
};

// What the agent and the upstreams may ask of the proxy. docs/network.md states these.
struct Limits {
    std::size_t connections = 512;                    // open at once on one port; more wait, or replace idle ones
    std::uint64_t look_ups = 100'000;                 // in a run; one more stops it
    std::uint64_t sightings = 1'000'000;              // likewise
    std::uint64_t audit_bytes = 1ULL << 30;           // likewise
    std::size_t whole_body = 32 << 20;                // one body that must be read whole to be checked
    std::size_t whole_bodies = 256 << 20;             // all such bodies at one time
    std::chrono::milliseconds connect{10'000};        // for each step of reaching an upstream
    std::chrono::milliseconds silence{60'000};        // before an upstream's reply begins
    std::chrono::milliseconds long_silence{600'000};  // within a reply, and for the model and the agent
};

// The managed tokens, and the caller's other secrets.
struct Secrets {
    const Screen& all;              // no record holds one
    const Screen& kept_from_agent;  // no request holds one either
};

// The proxy's whole life, in a process that is already confined. Makes the CA, gives it to `meet_sandbox`, and serves
// until the sandbox is gone and all that it did is recorded. Throws if the log cannot be written, or a
// limit stops the run.
void serve(const policy::Policy& policy, const Upstreams& upstreams, const Secrets& secrets, audit::Log& log,
           const std::function<Handover(const Trust&)>& meet_sandbox, const Limits& limits = {});

}  // namespace cordon::proxy
