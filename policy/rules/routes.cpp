#include "policy/rules/routes.hpp"

#include <optional>

#include "base/error.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"

namespace cordon::policy {
namespace {

constexpr std::string_view anthropic_host = "api.anthropic.com";
constexpr std::string_view github_api_host = "api.github.com";
constexpr std::string_view github_server_host = "github.com";

// The message leaves the value out, as it may hold a password.
Url service_url(std::string_view text, std::string_view variable) {
    auto url = parse_url(text);
    if (!url || url->target.find('?') != std::string::npos || !read_path(url->target)) {
        fail("{} must be an http or https URL with no user name or query", variable);
    }
    while (url->target.ends_with('/')) url->target.pop_back();
    return *url;
}

Url model_url(const Environment& environment) {
    if (const auto url = environment.get("ANTHROPIC_BASE_URL")) return service_url(*url, "ANTHROPIC_BASE_URL");
    // CF_ACCOUNT_ID alone means nothing: other Cloudflare tools set it too.
    if (!environment.get("CF_AIG_TOKEN") && !environment.get("CF_GATEWAY_ID")) return {{std::string(anthropic_host)}};
    std::string prefix = "/v1";
    for (const std::string_view name : {"CF_ACCOUNT_ID", "CF_GATEWAY_ID"}) {
        const auto id = environment.get(name);
        if (!id) fail("Cloudflare AI Gateway needs {}; set it, or unset CF_AIG_TOKEN and CF_GATEWAY_ID", name);
        if (!is_plain_name(*id)) fail("{} may hold only letters, digits, \"-\", \"_\" and \".\"", name);
        prefix += "/" + std::string(*id);
    }
    return {{"gateway.ai.cloudflare.com"}, prefix + "/anthropic"};
}

std::optional<Routed> below_service(Route route, const Url& service, const HttpRequest& request) {
    if (request.origin != service.origin || !request.target.starts_with(service.target + "/")) return std::nullopt;
    return Routed{route, request.target.substr(service.target.size()), service.origin.url() + service.target};
}

// If the service is on loopback, it is a stand-in for GitHub and also takes the requests for `public_host`.
std::optional<Routed> below_github(Route route, const Url& service, std::string_view public_host,
                                   const HttpRequest& request) {
    if (auto routed = below_service(route, service, request)) return routed;
    if (!is_loopback(service.origin.host)) return std::nullopt;
    return below_service(route, {{std::string(public_host)}}, request);
}

std::optional<Routed> github_route_of(const Services& services, const HttpRequest& request) {
    const auto git = below_github(Route::git, services.github_server, github_server_host, request);
    if (git && is_git_request(git->target)) return git;
    if (request.origin == services.github_api.origin && request.target == graphql_path(services.github_api.target)) {
        return Routed{Route::github, "/graphql", request.origin.url() + services.github_api.target};
    }
    return below_github(Route::github, services.github_api, github_api_host, request);
}

}  // namespace

std::string local_url(std::uint16_t port) {
    return fmt::format("http://127.0.0.1:{}", port);
}

Services services_of(const Policy& policy, const Environment& environment) {
    return {model_url(environment), service_url(policy.github.api_url, "GITHUB_API_URL"),
            service_url(policy.github.server_url, "GITHUB_SERVER_URL")};
}

Routed route_request(const Policy& policy, const Services& services, const HttpRequest& request) {
    const Origin& origin = request.origin;
    if (!origin.tls && is_loopback(origin.host)) {
        if (origin.port == model_port) return {Route::model, request.target, origin.url()};
        if (origin.port == github_port) return {Route::github, request.target, origin.url()};
        if (origin.port == mcp_port) return {Route::mcp, request.target, origin.url()};
    }
    if (auto model = below_service(Route::model, services.model, request)) return *model;
    // Anthropic's API always takes the model route, even with a gateway, so that no rule can bypass its checks.
    if (origin.host == anthropic_host) return {Route::model, request.target, origin.url()};
    if (auto github = policy.github.enabled ? github_route_of(services, request) : std::nullopt) return *github;
    return {Route::host, request.target, origin.url()};
}

Verdict judge_name(const Policy& policy, const Services& services, const std::string& host) {
    if (host == anthropic_host || host == services.model.origin.host) return {true, "the model route"};
    const auto names = [&](const Url& service, std::string_view public_host) {
        return host == service.origin.host || (host == public_host && is_loopback(service.origin.host));
    };
    if (policy.github.enabled && (names(services.github_api, github_api_host) ||
                                  (policy.github.git && names(services.github_server, github_server_host)))) {
        return {true, "the GitHub route"};
    }
    return judge_host(policy.network, host);
}

std::optional<std::string> git_host_of(const GitHub& github) {
    const auto server = parse_url(github.server_url);
    if (!github.enabled || !server) return std::nullopt;
    return is_loopback(server->origin.host) ? std::string(github_server_host) : server->origin.host;
}

}  // namespace cordon::policy
