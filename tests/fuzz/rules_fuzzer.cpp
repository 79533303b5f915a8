// A request that a rule allows is under the rule's host and path, however its URL is written.
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/network.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    using namespace cordon::policy;
    const auto url = parse_url({reinterpret_cast<const char*>(data), size});
    if (!url) return 0;
    if (parse_url(url->origin.url()).value().origin != url->origin) std::abort();
    const std::string path = lower(url->target.substr(0, url->target.find('?'))) + "/";
    const bool climbs = contains(path, "/../") || contains(path, "/%2e%2e/") || contains(path, "/..%2f");

    static const std::vector<NetworkRule> rules{{"*.example.org", 443, {"GET"}, {"/1/**"}}};
    if (judge_request(rules, {"GET", url->origin, url->target}).verdict.allowed) {
        if (!url->origin.host.ends_with(".example.org") || !url->origin.tls || url->origin.port != 443) std::abort();
        if (climbs || !(path.starts_with("/1/") || path.starts_with("/%31/"))) std::abort();
    }
    static const GitHub github{.repos = {"acme/app"}};
    if (judge_github(github, "GET", url->target).token == TokenUse::always) {
        if (climbs || !(path.starts_with("/repos/acme/app/") || path.starts_with("/search/"))) std::abort();
    }
    return 0;
}
