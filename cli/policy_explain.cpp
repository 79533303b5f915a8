#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "model/protocol.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/routes.hpp"

namespace cordon::cli {
namespace {

struct Explanation {
    policy::Verdict verdict;
    std::string note;
};

Explanation explain_host(const policy::Policy& policy, const policy::HttpRequest& request) {
    const policy::RuleMatch match = policy::judge_request(policy.network, request);
    if (match.rule == nullptr || !match.rule->secret) return {match.verdict};
    const policy::SecretSource& secret = *match.rule->secret;
    const std::string place = secret.query.empty() ? secret.header : "the parameter " + secret.query;
    return {match.verdict, fmt::format("sends {} in {}", secret.env + secret.file, place)};
}

Explanation explain_github(const policy::GitHubDecision& decision) {
    return {decision.verdict, decision.token == policy::TokenUse::always ? "sends the GitHub token" : ""};
}

Explanation explain_request(const policy::Policy& policy, const policy::HttpRequest& request) {
    const auto routed = policy::route_request(policy, policy::services_of(policy, Environment::of_process()), request);
    switch (routed.route) {
        case policy::Route::model: {
            const model::Protocol& protocol = model::protocol_named(model::default_protocol);
            return {model::judge_operation(protocol, protocol.operation(request.method, routed.target))};
        }
        case policy::Route::github:
            return explain_github(policy::judge_github(policy.github, request.method, routed.target));
        case policy::Route::git:
            return explain_github(policy::judge_git(policy.github, request.method, routed.target));
        case policy::Route::mcp:
            return {{routed.target == "/mcp", "cordon's MCP endpoint is /mcp"}};
        default:
            return explain_host(policy, request);
    }
}

}  // namespace

int policy_explain(const PolicyArguments& arguments, const std::string& method, const std::string& url) {
    // A client never sends the fragment.
    const bool websocket = url.starts_with("ws://") || url.starts_with("wss://");
    const std::string address = websocket ? "http" + url.substr(2) : url;
    const auto parsed = policy::parse_url(address.substr(0, address.find('#')));
    if (!parsed) fail("{} is not an http or https URL without a user name", printable(url));
    policy::HttpRequest request{method, parsed->origin, parsed->target, websocket};
    if (method.empty() || !std::ranges::all_of(method, [](unsigned char c) { return std::isalpha(c) || c == '-'; })) {
        fail("{} is not an HTTP method", printable(method));
    }
    for (char& letter : request.method) letter = static_cast<char>(std::toupper(letter));

    const auto [verdict, note] = explain_request(load_policy(arguments), request);
    std::string line = fmt::format("{} {} {}{}: {}", verdict.allowed ? "allow" : "deny", request.method,
                                   request.origin.url(), request.target, verdict.reason);
    if (!verdict.remedies.empty()) line += "; add " + verdict.cure();
    if (!note.empty()) line += "; " + note;
    fmt::print("{}\n", printable(line));
    return verdict.allowed ? 0 : 1;
}

}  // namespace cordon::cli
