#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "model/protocol.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/routes.hpp"
#include "policy/rules/tool_rules.hpp"
#include "policy/rules/tools.hpp"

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
        case policy::Route::model:
            return {model::judge_route(routed, request.method)};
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

int print_verdict(const std::string& subject, const policy::Verdict& verdict, const std::string& note) {
    std::string line = fmt::format("{} {}: {}", verdict.allowed ? "allow" : "deny", subject, verdict.reason);
    if (!verdict.remedies.empty()) line += "; add " + verdict.cure();
    if (!note.empty()) line += "; " + note;
    fmt::print("{}\n", printable(line));
    return verdict.allowed ? 0 : 1;
}

// The call may be written as a rule is, or as a name with a command, a path, a URL or the whole input.
int explain_call(const policy::Policy& policy, const std::string& call, std::string argument) {
    const policy::ToolRule written = policy::ToolRule::read(call);
    if (written.argument) argument = *written.argument;
    const policy::ToolKind kind = policy::known_tool(written.tool).kind;
    const char* key = kind == policy::ToolKind::edit    ? "file_path"
                      : kind == policy::ToolKind::fetch ? "url"
                      : kind == policy::ToolKind::named ? "name"
                                                        : "command";
    const std::string input =
        Json::parse_or_null(argument).is_object() ? argument : Json::object({{key, valid_utf8(argument)}}).dump();
    return print_verdict(std::string(trim(fmt::format("{} {}", written.tool, argument))),
                         policy::judge_tool(policy, written.tool, input), "");
}

}  // namespace

int policy_explain(const PolicyArguments& arguments, const std::string& method, const std::string& url) {
    const bool is_method = is_word_in("get head post put patch delete options trace connect", lower(method));
    const bool is_tool =
        !policy::known_tool(method).claudes_name.empty() || !contains(url, "://") || contains(method, "_");
    if (is_tool && !is_method) return explain_call(load_policy(arguments), method, url);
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
    return print_verdict(fmt::format("{} {}{}", request.method, request.origin.url(), request.target), verdict, note);
}

}  // namespace cordon::cli
