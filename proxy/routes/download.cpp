#include "proxy/routes/download.hpp"

#include "policy/rules/hosts.hpp"

namespace cordon::proxy {
namespace {

// A company's server gives downloads from its own hosts, which may have private addresses just as it may.
bool may_be_private(const Context& context, const policy::Url& download, const Destination& server) {
    const std::string& host = download.origin.host;
    const auto is_beside = [&](const std::string& own) {
        return host == own || host.ends_with("." + own) || (policy::is_loopback(host) && policy::is_loopback(own));
    };
    const policy::Services& services = context.settings.services;
    if (server.allow_private && is_beside(server.origin.host)) return true;
    if (server.origin == services.github_api.origin && is_beside(services.github_server.origin.host)) return true;
    const auto match = policy::judge_request(context.policy.network, {"GET", download.origin, download.target});
    return match.rule != nullptr && match.rule->allow_private;
}

}  // namespace

Outbound download_for_agent(Exchange& exchange, const policy::Url& download, const Destination& server) {
    exchange.recorded = false;
    if (!download.origin.tls && server.origin.tls)
        throw Refusal{502, {false, server.origin.host + " redirected the download to plain HTTP"}};
    const auto refusal = policy::refusal_by_name(exchange.context.policy.network, download.origin.host);
    if (refusal && exchange.routed.route == policy::Route::host) throw Refusal{403, *refusal};
    Outbound outbound{.destination = {download.origin, may_be_private(exchange.context, download, server)},
                      .head = {.method = exchange.request.method, .target = download.target},
                      .verdict = {true, "a download that " + server.origin.host + " redirected to"},
                      .signed_url = true};
    outbound.head.set("User-Agent", "cordon");
    return outbound;
}

}  // namespace cordon::proxy
