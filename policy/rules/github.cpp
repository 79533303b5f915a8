#include "policy/rules/github.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/text.hpp"
#include "policy/rules/git_requests.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

struct ContentEndpoint {
    std::string_view pattern;  // below the repository
    GitHubReply reply = GitHubReply::json;
    TokenUse token = TokenUse::if_in_scope;
};

// The endpoints that may get the token; the first match counts. Left out on purpose are secrets, variables, hooks,
// keys, collaborators, environments, runners, traffic and security alerts, and also forks, events and sub-issues, which
// show other repositories.
constexpr std::array content_endpoints{
    // Code and history.
    ContentEndpoint{"contents/**", GitHubReply::file},
    ContentEndpoint{"readme/**", GitHubReply::file},
    ContentEndpoint{"license", GitHubReply::file},
    ContentEndpoint{"git/blobs/*", GitHubReply::opaque},
    ContentEndpoint{"git/**"},
    ContentEndpoint{"commits/**"},
    ContentEndpoint{"compare/**"},
    ContentEndpoint{"branches/**/protection/**", GitHubReply::json, TokenUse::never},
    ContentEndpoint{"branches/**/protection.*", GitHubReply::json, TokenUse::never},
    ContentEndpoint{"branches/**"},
    ContentEndpoint{"tags"},
    ContentEndpoint{"comments/**"},
    ContentEndpoint{"languages"},
    ContentEndpoint{"topics"},
    ContentEndpoint{"contributors"},
    ContentEndpoint{"tarball/**", GitHubReply::download},
    ContentEndpoint{"zipball/**", GitHubReply::download},
    // Conversations.
    ContentEndpoint{"pulls/**"},
    ContentEndpoint{"issues"},
    ContentEndpoint{"issues/*"},
    ContentEndpoint{"issues/comments/**"},
    ContentEndpoint{"issues/*/comments"},
    ContentEndpoint{"issues/*/labels"},
    ContentEndpoint{"issues/*/reactions"},
    ContentEndpoint{"issues/*/events"},
    ContentEndpoint{"issues/*/timeline"},
    ContentEndpoint{"labels/**"},
    ContentEndpoint{"milestones/**"},
    // Releases. A token can see a public repository's drafts, which are not public.
    ContentEndpoint{"releases/latest"},
    ContentEndpoint{"releases/tags/**"},
    ContentEndpoint{"releases/assets/*", GitHubReply::download, TokenUse::if_named},
    ContentEndpoint{"releases/**", GitHubReply::json, TokenUse::if_named},
    // The results of CI.
    ContentEndpoint{"statuses/**"},
    ContentEndpoint{"check-runs/**"},
    ContentEndpoint{"check-suites/**"},
    ContentEndpoint{"actions/workflows"},
    ContentEndpoint{"actions/workflows/*"},
    ContentEndpoint{"actions/workflows/*/runs"},
    ContentEndpoint{"actions/runs"},
    ContentEndpoint{"actions/runs/*"},
    ContentEndpoint{"actions/runs/*/jobs"},
    ContentEndpoint{"actions/runs/*/artifacts"},
    ContentEndpoint{"actions/runs/*/logs", GitHubReply::download},
    ContentEndpoint{"actions/runs/*/attempts/*"},
    ContentEndpoint{"actions/runs/*/attempts/*/jobs"},
    ContentEndpoint{"actions/runs/*/attempts/*/logs", GitHubReply::download},
    ContentEndpoint{"actions/jobs/*"},
    ContentEndpoint{"actions/jobs/*/logs", GitHubReply::download},
    ContentEndpoint{"actions/jobs/*/steps/*/logs", GitHubReply::download},
    ContentEndpoint{"actions/artifacts"},
    ContentEndpoint{"actions/artifacts/*"},
    ContentEndpoint{"actions/artifacts/*/zip", GitHubReply::download},
};

constexpr std::array<std::string_view, 4> ref_endpoints{"compare", "commits", "tarball", "zipball"};
constexpr std::array<std::string_view, 3> scoped_searches{"/search/issues", "/search/code", "/search/commits"};

std::string_view path_of(std::string_view target) {
    return target.substr(0, target.find('?'));
}

GitHubDecision without_token(std::string_view why, GitHubReply reply = GitHubReply::json) {
    return {.verdict = {true, fmt::format("GitHub, without the token: {}", why)}, .reply = reply};
}

std::optional<ContentEndpoint> endpoint_below(std::vector<std::string> segments, std::size_t repository_length) {
    segments.erase(segments.begin(), segments.begin() + static_cast<std::ptrdiff_t>(repository_length));
    if (segments.empty()) return ContentEndpoint{};

    for (const ContentEndpoint& endpoint : content_endpoints) {
        const bool same_family = endpoint.pattern.starts_with(segments.front());
        if (same_family && segments_match(endpoint.pattern, segments)) return endpoint;
    }
    return std::nullopt;
}

// A ref of the form "OWNER:BRANCH" reaches into a fork, which may be private.
bool names_a_fork(std::string_view target, const RequestPath& path, std::size_t repository_length) {
    const auto below = std::span(path.loosest).subspan(repository_length);
    const auto has_colon = [](std::string_view text) { return contains(text, ":"); };
    const bool takes_refs = !below.empty() && std::ranges::find(ref_endpoints, below.front()) != ref_endpoints.end();
    if (takes_refs && std::ranges::any_of(below, has_colon)) return true;
    const auto parameters = read_query(target);
    return !parameters || std::ranges::any_of(*parameters, [&](const auto& parameter) {
        return (parameter.first == "ref" || parameter.first == "sha") && has_colon(parameter.second);
    });
}

// A "callback" parameter makes GitHub wrap its JSON in a script (JSONP), which the check on replies cannot read.
bool asks_for_a_script(std::string_view target) {
    const auto parameters = read_query(target);
    return parameters && std::ranges::any_of(*parameters, [](const auto& parameter) {
               return contains(lower(parameter.first), "callback");
           });
}

// Returns how many leading segments name a repository: 3 for repos/OWNER/NAME, 2 for repositories/ID, otherwise 0.
std::size_t repository_length(const std::vector<std::string_view>& written) {
    if (written.size() >= 3 && written[0] == "repos" && is_plain_name(written[1]) && is_plain_name(written[2]))
        return 3;
    const bool by_id = written.size() >= 2 && written[0] == "repositories" && !written[1].empty() &&
                       written[1].find_first_not_of("0123456789") == std::string_view::npos;
    return by_id ? 2 : 0;
}

GitHubDecision scoped(const GitHub& github, const std::vector<std::string>& repositories, ContentEndpoint endpoint) {
    GitHubDecision decision{{true, "GitHub, a named repository"}, TokenUse::always, {}, endpoint.reply};
    for (const std::string& repository : repositories) {
        if (is_named(github, repository)) continue;
        decision.verdict.reason = "GitHub, with the token only if the repository is named or public";
        decision.token = endpoint.token;
        decision.to_confirm.push_back((contains(repository, "/") ? "/repos/" : "/repositories/") + repository);
    }
    return decision;
}

GitHubDecision judge_github_read(const GitHub& github, std::string_view target, const RequestPath& path) {
    if (std::ranges::find(scoped_searches, path_of(target)) != scoped_searches.end()) {
        const auto scope = search_scope(target);
        return scope.empty() ? without_token("the search is not confined by repo:") : scoped(github, scope, {});
    }
    const auto written = split(path_of(target).substr(1), '/');
    const std::size_t length = repository_length(written);
    if (length == 0) return without_token("not a content endpoint");
    if (names_a_fork(target, path, length)) return without_token("it may name a fork");
    if (asks_for_a_script(target)) return without_token("a reply for a callback cannot be checked");
    const auto endpoint = endpoint_below(path.segments, length);
    const auto loosely = path.loosest == path.segments ? endpoint : endpoint_below(path.loosest, length);
    if (!endpoint || !loosely || endpoint->token != loosely->token || endpoint->token == TokenUse::never) {
        return without_token("not a content endpoint");
    }
    const std::string repository = length == 3 ? fmt::format("{}/{}", written[1], written[2]) : std::string(written[1]);
    return scoped(github, {lower(repository)}, *endpoint);
}

}  // namespace

GitHubDecision judge_github(const GitHub& github, std::string_view method, std::string_view target) {
    if (!github.enabled) return {{false, "the policy turns the GitHub route off"}};
    const auto path = read_path(target);
    if (!path) return {ambiguous_path_refusal()};
    if (overrides_method(target)) return {method_override_refusal()};
    if (method == "POST" && target == "/graphql") {
        if (!github.graphql) return {{false, "GraphQL is off", {{Remedy::List::github, "graphql"}}}};
        return {
            .verdict = {true, "GraphQL, if the document has only queries"}, .token = TokenUse::always, .graphql = true};
    }
    if (method != "GET" && method != "HEAD") return {{false, "GitHub is read-only: GET and HEAD"}};
    return judge_github_read(github, target, *path);
}

bool is_git_request(std::string_view target) {
    const auto path = read_path(target);
    return path && (segments_match("*/*/info/refs", path->loosest) || segments_match("*/*/git-*-pack", path->loosest) ||
                    segments_match("*/*/info/lfs/**", path->loosest));
}

GitHubDecision judge_git(const GitHub& github, std::string_view method, std::string_view target) {
    const auto written = split(target, '/');
    const bool plain = written.size() > 3 && is_plain_name(written[1]) && is_plain_name(written[2]);
    const std::string_view rest = plain ? target.substr(written[1].size() + written[2].size() + 2) : "";
    const bool is_at_top = rest.starts_with("/info/refs?") || rest == "/git-upload-pack" ||
                           (rest.starts_with("/info/lfs/objects/") && written.size() == 7);
    if (!is_at_top || !is_part_of_a_fetch(git_request_of(method, rest))) return {push_refusal()};
    if (!github.git) return {{false, "git is off", {{Remedy::List::github, "git"}}}};

    std::string repository = lower(fmt::format("{}/{}", written[1], written[2]));
    if (repository.ends_with(".git")) repository.resize(repository.size() - 4);
    if (!is_named(github, repository)) return without_token("not a named repository", GitHubReply::opaque);
    return {{true, "git fetch from a named repository"}, TokenUse::always, {}, GitHubReply::opaque};
}

bool is_named(const GitHub& github, std::string_view repository) {
    return std::ranges::find(github.repos, lower(repository)) != github.repos.end();
}

std::string graphql_path(std::string_view api_prefix) {
    if (api_prefix.ends_with("/api/v3")) api_prefix.remove_suffix(3);
    return std::string(api_prefix) + "/graphql";
}

bool is_plain_name(std::string_view text) {
    const auto is_plain = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_' ||
               c == '.';
    };
    return !text.empty() && text.size() <= 200 && text != "." && text != ".." && std::ranges::all_of(text, is_plain);
}

}  // namespace cordon::policy
