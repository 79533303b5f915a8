#include <algorithm>
#include <array>

#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/graphql.hpp"
#include "proxy/http/relay.hpp"
#include "proxy/routes/download.hpp"
#include "proxy/routes/git_fetch.hpp"
#include "proxy/routes/github_scrub.hpp"
#include "proxy/routes/routes.hpp"

namespace cordon::proxy {
namespace {

using policy::GitHubReply;
using policy::TokenUse;

// Only these headers are passed on, which keeps out the agent's credentials and any override header.
constexpr std::array<std::string_view, 10> github_request_fields{
    "accept",           "user-agent", "x-github-api-version", "if-none-match", "if-modified-since",
    "graphql-features", "time-zone",  "git-protocol",         "content-type",  "content-encoding",
};
// What GitHub said about a repository expires, because it can be made private during a run.
constexpr std::chrono::minutes facts_lifetime{5};
constexpr std::size_t most_known_repositories = 4096;

void replace_everywhere(std::string& text, const std::string& from, const std::string& to) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
}

class GitHubFilter final : public ReplyFilter {
public:
    GitHubFilter(const Exchange& exchange, const policy::Url& service, GitHubReply kind, std::vector<std::string> scope,
                 bool with_token)
        : exchange_(exchange), service_(service), kind_(kind), scope_(std::move(scope)), with_token_(with_token) {}

    Reading on_head(Head& head) override {
        if (kind_ == GitHubReply::download && head.status / 100 == 3) {
            const std::string_view location = head.value("location");
            if (!location.starts_with(upstream_base())) download_ = policy::parse_url(location);
            if (download_) return Reading::dropped;
        }
        // Links to the next page or to a renamed repository are rewritten to the base URL that the client used.
        for (Field& field : head.fields) {
            if (!name_matches("link", field.name) && !name_matches("location", field.name)) continue;
            const bool leaves = name_matches("location", field.name) && !field.value.starts_with(upstream_base());
            // A private file's raw address has a token of its own in the query.
            if (leaves && with_token_) field.value.resize(std::min(field.value.find('?'), field.value.size()));
            replace_everywhere(field.value, upstream_base(), exchange_.routed.base + "/");
        }
        if (!with_token_ || (kind_ != GitHubReply::json && kind_ != GitHubReply::file)) return Reading::unchanged;
        const std::string type = lower(head.value("content-type"));
        const bool raw_file = kind_ == GitHubReply::file && contains(type, ".raw");
        return contains(type, "json") && !raw_file ? Reading::whole : Reading::unchanged;
    }

    void on_body(std::string& json, bool) override { scrub_github_json(json, scope_); }

    [[nodiscard]] const std::optional<policy::Url>& download() const { return download_; }

private:
    [[nodiscard]] std::string upstream_base() const { return service_.origin.url() + service_.target + "/"; }

    const Exchange& exchange_;
    const policy::Url& service_;
    GitHubReply kind_;
    std::vector<std::string> scope_;
    bool with_token_;
    std::optional<policy::Url> download_;
};

Outbound github_outbound(const policy::Url& service, Head head, const std::string& target, policy::Verdict verdict) {
    head.target = target == "/graphql" ? policy::graphql_path(service.target) : service.target + target;
    head.keep_only(github_request_fields);
    // GitHub refuses a request without a User-Agent.
    if (head.value("user-agent").empty()) head.set("User-Agent", "cordon");
    return {.destination = {service.origin, true}, .head = std::move(head), .verdict = std::move(verdict)};
}

// Asks GitHub for a repository's name and visibility. The reply is cached, and never reaches the agent.
Task<RepositoryFacts> ask_about_repository(Exchange& asker, const std::string& path) {
    Context& context = asker.context;
    const auto known = context.repositories.find(path);
    if (known != context.repositories.end() && Clock::now() < known->second.learned + facts_lifetime)
        co_return known->second;

    KeptReply reply(context);
    Exchange exchange{.context = context, .client = asker.client, .sink = reply, .routed = asker.routed};
    Outbound outbound = github_outbound(context.settings.services.github_api, {.method = "GET"}, path,
                                        {true, "cordon asks whether the repository is named or public"});
    outbound.credential = context.credentials.github.get();
    ReplyFilter unchanged;
    co_await relay(exchange, outbound, unchanged);
    // Going on without the token would make a passing fault look like a repository that does not exist.
    if (reply.head.status == 429 || reply.head.status >= 500)
        throw Refusal{
            502,
            {false,
             fmt::format("GitHub answered {} when cordon asked whether the repository is named or public; try again",
                         reply.head.status)},
            true};
    RepositoryFacts facts{.learned = Clock::now()};
    if (reply.head.status == 200) {
        const Json json = Json::parse_or_null(reply.body.bytes);
        const std::string_view visibility = json["visibility"].view();
        facts.name = lower(json["full_name"].view());
        facts.is_public = json["private"].is_false() && (visibility.empty() || visibility == "public");
    }
    if (context.repositories.size() == most_known_repositories) context.repositories.clear();
    if (reply.head.status == 200 || reply.head.status == 404) context.repositories[path] = facts;
    co_return facts;
}

// Decides whether the request gets the token, and adds the confirmed repositories to `scope`.
Task<> confirm_scope(Exchange& exchange, policy::GitHubDecision& decision, std::vector<std::string>& scope) {
    for (const std::string& path : decision.to_confirm) {
        const RepositoryFacts facts = co_await ask_about_repository(exchange, path);
        const bool named = policy::is_named(exchange.context.policy.github, facts.name);
        if (!named && !(facts.is_public && decision.token == TokenUse::if_in_scope)) {
            decision.token = TokenUse::never;
            decision.verdict.reason = "GitHub, without the token: not a named repository";
            co_return;
        }
        scope.push_back(facts.name);
    }
    decision.token = TokenUse::always;
    decision.verdict.reason = "GitHub, a named or public repository";
}

}  // namespace

Task<> serve_github(Exchange& exchange) {
    Context& context = exchange.context;
    const policy::GitHub& github = context.policy.github;
    const bool git = exchange.routed.route == policy::Route::git;
    const std::string& target = exchange.routed.target;
    policy::GitHubDecision decision =
        (git ? policy::judge_git : policy::judge_github)(github, exchange.request.method, target);
    if (!decision.verdict.allowed) throw Refusal{403, decision.verdict};

    WholeBody body(context);
    if (decision.graphql) {
        co_await read_whole_body(exchange, body);
        const policy::GraphqlRequest request = policy::judge_graphql_request(body.bytes);
        if (!request.verdict.allowed) throw Refusal{request.malformed ? 400U : 403U, request.verdict};
        decision.verdict = request.verdict;
        exchange.head.set("Content-Type", "application/json");
    }
    Credential* token = (git ? context.credentials.git : context.credentials.github).get();
    std::vector<std::string> scope = github.repos;
    if (token == nullptr) {
        decision.verdict.reason = "GitHub, with no token to add";
    } else if (!decision.to_confirm.empty()) {
        co_await confirm_scope(exchange, decision, scope);
    }

    const policy::Url& service = git ? context.settings.services.github_server : context.settings.services.github_api;
    Outbound outbound = github_outbound(service, exchange.head, target, std::move(decision.verdict));
    if (decision.graphql) outbound.body = &body;
    if (decision.token == TokenUse::always) outbound.credential = token;
    GitHubFilter filter(exchange, service, decision.reply, std::move(scope), outbound.credential != nullptr);
    if (git) co_return co_await relay_git_fetch(exchange, outbound, filter);
    co_await relay(exchange, outbound, filter);
    if (!filter.download()) co_return;
    Outbound download = download_for_agent(exchange, *filter.download(), outbound.destination);
    ReplyFilter unchanged;
    co_await relay(exchange, download, unchanged);
}

}  // namespace cordon::proxy
