#include "policy/config/conflicts.hpp"

#include <algorithm>
#include <array>
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/routes.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

// Through a tunnel, an agent with a key of its own could write to GitHub or call a model, past every check.
constexpr std::string_view github_domains = "github.com githubusercontent.com ghcr.io ghe.com";
constexpr std::string_view other_model_hosts =
    "*.anthropic.com *.claude.com claude.ai *.openai.com chatgpt.com openrouter.ai *.cognitiveservices.azure.com";

bool is_in_domain(std::string_view host, std::string_view domain) {
    return host == domain || host.ends_with("." + std::string(domain));
}

void refuse_bad_tunnel(const NetworkRule& rule, const Policy& policy, const Services& services) {
    const std::string& host = rule.host;
    auto domains = split(github_domains, ' ');
    domains.insert(domains.end(), {services.github_api.origin.host, services.github_server.origin.host});
    if (std::ranges::any_of(domains, [&](std::string_view domain) { return is_in_domain(host, domain); }))
        fail("a tunnel to {} is not allowed, since GitHub is read-only", host);
    const auto is_it = [&](std::string_view pattern) { return wildcard_matches(pattern, host); };
    const auto is_at_it = [&](const ModelService& service) { return service.url.origin.host == host; };
    if (provider_at(host) || std::ranges::any_of(services.models, is_at_it) ||
        std::ranges::any_of(split(other_model_hosts, ' '), is_it))
        fail("a tunnel to {} is not allowed, since it would get around the checks on the model", host);
    if (has_secret_for(policy.network, host) || has_secret_for(policy.setup.network, host))
        fail("a tunnel to {} is not allowed, since a rule gives that host a secret, which it could echo", host);
}

void refuse_bad_publishing(const Published& published, const Policy& policy) {
    constexpr std::uint16_t last_own_port = 799;
    const std::uint16_t port = published.inner_port;
    if (port >= model_port && port <= last_own_port)
        fail("port {} is cordon's own inside the sandbox, and cannot be published", port);
    if (std::ranges::count(policy.forward, port, &Forward::port) > 0)
        fail(
            "port {} cannot be both forwarded and published; forward reaches a service outside, and publish shows the "
            "agent's own",
            port);
}

}  // namespace

void refuse_network_conflicts(const Policy& policy, const Environment& environment) {
    for (const auto* rules : {&policy.network, &policy.setup.network}) {
        for (const NetworkRule& rule : *rules) {
            if (rule.tunnel) refuse_bad_tunnel(rule, policy, services_of(policy, environment));
            if (!rule.refuses || !policy.github.enabled) continue;
            if (host_matches(rule.host, services_of(policy, environment).github_api.origin.host))
                fail(R"(!{} would not close GitHub's route, which no rule touches; add "github": false to the policy)",
                     rule.host);
        }
    }
    for (const Provider provider : policy.model.providers) {
        for (const PassedVariable& variable : policy.env) {
            if (is_word_in(secret_variables_of(provider), variable.name) ||
                is_word_in(secret_files_of(provider), variable.name))
                fail(
                    "{} is a token that cordon manages for {}, so it cannot be passed in; leave it out, and the proxy "
                    "adds it to the agent's requests",
                    variable.name, name_of(provider));
        }
    }
    for (const Published& published : policy.publish) refuse_bad_publishing(published, policy);
}

}  // namespace cordon::policy
