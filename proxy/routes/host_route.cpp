#include <algorithm>
#include <array>

#include "policy/rules/hosts.hpp"
#include "proxy/http/relay.hpp"
#include "proxy/routes/routes.hpp"

namespace cordon::proxy {
namespace {

// A server that obeys these headers would act on a different request from the one that was judged.
constexpr std::array<std::string_view, 9> override_fields{
    "x-http-method*", "x-method-override", "x-original-*", "x-rewrite-url", "x-forwarded-*", "forwarded",
    "x-host",         "x-real-ip",         "x-http-host*",
};
constexpr std::array<std::string_view, 7> credential_headers{
    "authorization", "cookie", "x-api-key", "api-key", "x-auth-token", "private-token", "cf-aig-*",
};

// This ignores the rule's path and port, because a host can echo a secret at another path or port.
bool host_has_secret(const policy::Policy& policy, const std::string& host) {
    return std::ranges::any_of(policy.network, [&](const policy::NetworkRule& rule) {
        return rule.secret && policy::host_matches(rule.host, host);
    });
}

}  // namespace

Task<> serve_host(Exchange& exchange) {
    const Context& context = exchange.context;
    const policy::Origin& origin = exchange.request.origin;
    policy::RuleMatch match = policy::judge_request(context.policy.network, exchange.request);
    if (match.rule == nullptr) throw Refusal{403, std::move(match.verdict)};

    Outbound outbound{.destination = {origin, match.rule->allow_private},
                      .head = exchange.head,
                      .verdict = std::move(match.verdict),
                      .upstream_gets_a_token = host_has_secret(context.policy, origin.host)};
    outbound.head.target = exchange.request.target;
    outbound.head.remove(override_fields);
    if (match.rule->secret) {
        outbound.head.remove(credential_headers);
        outbound.credential = context.credentials.rules.at(match.rule - context.policy.network.data()).get();
    }
    ReplyFilter unchanged;
    co_await relay(exchange, outbound, unchanged);
}

}  // namespace cordon::proxy
