#include "policy/rules/phases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/config/presets.hpp"
#include "policy/rules/network.hpp"

namespace cordon::policy {

Policy policy_for(Phase phase, Policy run) {
    run.phase = phase;
    run.mode = Mode::fix;
    run.tools.clear();
    run.publish.clear();
    run.github = {.enabled = false};
    std::erase_if(run.programs, [](const std::string& name) { return name.starts_with('@'); });
    std::ranges::copy(default_programs(Mode::fix), std::back_inserter(run.programs));
    if (phase == Phase::setup) run.network = run.setup.network;
    return run;
}

Policy without_rule_secrets(Policy policy) {
    for (NetworkRule& rule : policy.network) rule.secret.reset();
    return policy;
}

void fit_to_phase(Remedies& remedies, Phase phase) {
    if (phase != Phase::setup) return;
    for (Remedy& remedy : remedies) {
        if (remedy.list == Remedy::List::hosts) remedy.list = Remedy::List::setup_hosts;
        if (remedy.list == Remedy::List::network) remedy.list = Remedy::List::setup_network;
    }
}

Reach reach_of(const Policy& policy) {
    Reach reach;
    const auto grant = [&](std::string_view kind, std::string_view name) {
        reach.granted.push_back(fmt::format("{} {}", kind, name));
    };
    if (policy.mode == Mode::fix) grant("fix", "mode");
    for (const std::string& tool : policy.tools)
        tool.starts_with('!') ? reach.hidden.push_back("!the tool " + tool.substr(1)) : grant("the tool", tool);
    for (const std::string& program : policy.programs) {
        if (program != "@inspect") grant("the program", program);
    }
    for (const PassedVariable& variable : policy.env) grant("the variable", variable.name);
    for (const std::string& path : policy.files.read) grant("reading", path);
    for (const std::string& path : policy.files.scratch) grant("reading", path);
    for (const std::string& pattern : policy.files.hide) {
        pattern.starts_with('!') ? grant("reading", pattern.substr(1)) : reach.hidden.push_back(pattern);
    }
    for (const NetworkRule& rule : policy.network) {
        rule.refuses ? reach.hidden.push_back("!the host " + rule.host) : grant("the rule", describe(rule));
        if (rule.secret) grant("the secret for", rule.host);
        if (rule.allow_private) grant("the private address of", rule.host);
    }
    for (const Forward& forward : policy.forward)
        grant("the forward to", fmt::format("{}:{}", forward.target_host, forward.target_port));
    if (!policy.github.enabled) return reach;
    grant("GitHub's", "API");
    if (policy.github.git) grant("GitHub's", "git route");
    if (policy.github.graphql) grant("GitHub's", "GraphQL");
    for (const std::string& repository : policy.github.repos) grant("the repository", repository);
    return reach;
}

std::vector<std::string> lost_reach(const Reach& earlier, const Reach& now) {
    std::vector<std::string> lost;
    for (const std::string& grant : earlier.granted) {
        if (std::ranges::count(now.granted, grant) == 0) lost.push_back(grant);
    }
    for (const std::string& pattern : now.hidden) {
        if (std::ranges::count(earlier.hidden, pattern) == 0)
            lost.push_back(pattern.starts_with('!') ? pattern.substr(1) : "reading " + pattern);
    }
    return lost;
}

}  // namespace cordon::policy
