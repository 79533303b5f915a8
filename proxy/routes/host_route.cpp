#include <algorithm>
#include <array>

#include "proxy/http/relay.hpp"
#include "proxy/routes/git_fetch.hpp"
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

}  // namespace

Task<> serve_host(Exchange& exchange) {
    const Context& context = exchange.context;
    const policy::Origin& origin = exchange.request.origin;
    policy::RuleMatch match = policy::judge_request(context.policy.network, exchange.request);
    if (match.rule == nullptr) throw Refusal{403, std::move(match.verdict)};

    Outbound outbound{.destination = {origin, match.rule->allow_private},
                      .head = exchange.head,
                      .verdict = std::move(match.verdict),
                      .upstream_gets_a_token = policy::has_secret_for(context.policy.network, origin.host)};
    outbound.head.target = exchange.request.target;
    outbound.head.remove(override_fields);
    // A bundle opens GitHub only for public downloads. With a login of its own, the agent could reach its owner's
    // account.
    const bool is_githubs = ("." + origin.host).ends_with(".github.com");
    if (match.rule->secret || (is_githubs && !match.rule->bundle.empty())) outbound.head.remove(credential_headers);
    if (match.rule->secret) {
        outbound.credential = context.credentials.rules.at(match.rule - context.policy.network.data()).get();
    }
    ReplyFilter unchanged;
    const bool is_lfs_object = context.lfs_objects.contains(origin.url() + exchange.request.target);
    if (match.rule->git || is_lfs_object) co_return co_await relay_git_fetch(exchange, outbound, unchanged);
    co_await relay(exchange, outbound, unchanged);
}

}  // namespace cordon::proxy
