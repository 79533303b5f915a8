#include "policy/rules/routes.hpp"

#include <optional>

#include <algorithm>
#include "base/error.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"

namespace cordon::policy {
namespace {

constexpr std::string_view github_api_host = "api.github.com";
constexpr std::string_view github_server_host = "github.com";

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

// The longest prefix decides, since Anthropic's is empty.
std::optional<Routed> open_model_route(const Services& services, const HttpRequest& request, bool is_local) {
    std::optional<Routed> best;
    for (std::size_t place = 0; place < services.models.size(); ++place) {
        const ModelService& service = services.models[place];
        const Url address =
            is_local ? Url{request.origin, service.local_prefix}
                     : address_for(service,
                                   request.target.substr(std::min(service.url.target.size(), request.target.size())));
        auto routed = below_service(Route::model, address, request);
        // Anthropic's own name leads to its route even with a gateway, or for a request that the route will refuse.
        if (!routed && service.provider == Provider::anthropic && request.origin.host == "api.anthropic.com")
            routed = {Route::model, request.target, request.origin.url()};
        if (!routed || (best && best->base.size() >= routed->base.size())) continue;
        best = std::move(routed);
        best->model = service;
        best->open_model = place;
    }
    return best;
}

// What a client asked for that has no route, so that it can be refused in its own protocol and with the cure.
Routed closed_model_route(const HttpRequest& request) {
    Routed routed{
        Route::model, request.target, request.origin.url(), {.protocol = "anthropic", .url = {request.origin}}};
    for (std::size_t place = 0; place < provider_names.size(); ++place) {
        if (request.target.starts_with(fmt::format("/{}/", provider_names.at(place))))
            routed.model.provider = static_cast<Provider>(place);
    }
    return routed;
}

std::optional<Routed> model_route_of_rule(const Policy& policy, const HttpRequest& request) {
    auto service = policy.phase == Phase::agent ? service_behind_rule(request) : std::nullopt;
    const NetworkRule* rule = service ? judge_request(policy.network, request).rule : nullptr;
    if (rule == nullptr) return std::nullopt;
    const std::string& prefix = service->url.target;
    return Routed{
        Route::model, request.target.substr(prefix.size()), request.origin.url() + prefix, *service, std::nullopt,
        rule};
}

}  // namespace

std::string local_url(std::uint16_t port) {
    return fmt::format("http://127.0.0.1:{}", port);
}

Services services_of(const Policy& policy, const Environment& environment) {
    Services services{{},
                      service_url(policy.github.api_url, "GITHUB_API_URL"),
                      service_url(policy.github.server_url, "GITHUB_SERVER_URL")};
    for (const Provider provider : policy.model.providers)
        std::ranges::move(services_of(provider, environment), std::back_inserter(services.models));
    return services;
}

Routed route_request(const Policy& policy, const Services& services, const HttpRequest& request) {
    const Origin& origin = request.origin;
    if (!origin.tls && is_loopback(origin.host)) {
        if (origin.port == model_port) {
            const Routed closed = closed_model_route(request);
            const auto open = open_model_route(services, request, true);
            const bool is_for_another =
                open && open->model.local_prefix.empty() && closed.model.provider != Provider::anthropic;
            return open && !is_for_another ? *open : closed;
        }
        if (origin.port == github_port) return {Route::github, request.target, origin.url()};
        if (origin.port == mcp_port) return {Route::mcp, request.target, origin.url()};
    }
    if (auto model = open_model_route(services, request, false)) return *model;
    if (auto github = policy.github.enabled ? github_route_of(services, request) : std::nullopt) return *github;
    if (auto model = model_route_of_rule(policy, request)) return *model;
    return {Route::host, request.target, origin.url()};
}

Verdict judge_name(const Policy& policy, const Services& services, const std::string& host) {
    for (const ModelService& service : services.models) {
        const bool is_own_name = service.provider == Provider::anthropic && host == "api.anthropic.com";
        if (is_own_name || host == service.url.origin.host) return {true, "the model route"};
    }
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
