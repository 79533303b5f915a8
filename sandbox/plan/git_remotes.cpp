#include "sandbox/plan/git_remotes.hpp"

#include <fmt/format.h>
#include "policy/rules/routes.hpp"

namespace cordon::sandbox {

std::string remotes_over_https(const policy::Policy& policy) {
    std::vector<policy::Origin> servers;
    if (const auto host = policy::git_host_of(policy.github); host && policy.github.git) {
        const policy::Origin server = policy::parse_url(policy.github.server_url).value().origin;
        servers.push_back(server.host == *host ? server : policy::Origin{*host});
    }
    for (const policy::NetworkRule& rule : policy.network) {
        if (rule.git && !rule.host.starts_with('*')) servers.push_back({rule.host, rule.port, rule.port != 80});
    }
    std::string text;
    for (const policy::Origin& server : servers) {
        text += fmt::format("[url \"{}/\"]\n", server.url());
        for (const char* form : {"git@{}:", "ssh://git@{}/", "ssh://git@{}:22/", "git+ssh://git@{}/", "git://{}/"})
            text += fmt::format("\tinsteadOf = {}\n", fmt::format(fmt::runtime(form), server.host));
    }
    return text;
}

}  // namespace cordon::sandbox
