#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "policy/policy.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/providers.hpp"

// Which of the proxy's routes a request belongs to.
namespace cordon::policy {

// These ports are on the sandbox's localhost. They are below 1024, so every ordinary port is left to the agent.
inline constexpr std::uint16_t model_port = 701;
inline constexpr std::uint16_t github_port = 702;
inline constexpr std::uint16_t mcp_port = 703;
// Connections to other hosts reach the proxy on this port and those after it.
inline constexpr std::uint16_t first_capture_port = 704;
std::string local_url(std::uint16_t port);

// The upstreams that the operator named. Each `target` is a path prefix with no trailing slash.
struct Services {
    std::vector<ModelService> models;
    Url github_api;
    Url github_server;
};

// Throws if an address is not a URL, or Cloudflare's settings are incomplete.
Services services_of(const Policy& policy, const Environment& environment);

enum class Route { model, github, git, mcp, host };

struct Routed {
    Route route = Route::host;
    std::string target;  // without the service's path prefix
    std::string base;    // the service's URL as the client knows it
    // These are for the model route. It serves an open provider, by its place in the services, or a network rule.
    ModelService model;
    std::optional<std::size_t> open_model;
    const NetworkRule* rule = nullptr;
};

Routed route_request(const Policy& policy, const Services& services, const HttpRequest& request);
// Whether any route or rule names the host.
Verdict judge_name(const Policy& policy, const Services& services, const std::string& host);

// The name by which remotes know this run's GitHub server, unless that route is off.
std::optional<std::string> git_host_of(const GitHub& github);

}  // namespace cordon::policy
