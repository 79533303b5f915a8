#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"
#include "policy/rules/verdict.hpp"

// Decides which GitHub requests are allowed and which get the token. Targets are relative to the service's URL.
namespace cordon::policy {

enum class TokenUse {
    never,
    always,
    if_in_scope,  // if each of `to_confirm` turns out to be named in the policy, or public
    if_named,     // only if each of `to_confirm` turns out to be named in the policy
};

enum class GitHubReply {
    json,      // checked for credentials and for other repositories' data
    file,      // checked like `json`, unless a file's raw bytes were asked for
    opaque,    // a blob or a pack, passed on as it comes
    download,  // opaque, and usually a redirect to a signed URL
};

struct GitHubDecision {
    Verdict verdict;
    TokenUse token = TokenUse::never;
    std::vector<std::string> to_confirm;  // "/repos/OWNER/NAME" or "/repositories/ID"
    GitHubReply reply = GitHubReply::json;
    bool graphql = false;  // the body must still be judged
};

GitHubDecision judge_github(const GitHub& github, std::string_view method, std::string_view target);

bool is_git_request(std::string_view target);
GitHubDecision judge_git(const GitHub& github, std::string_view method, std::string_view target);

// The repositories, in lower case, to which a search is confined; empty if it could reach any other.
std::vector<std::string> search_scope(std::string_view target);

bool is_named(const GitHub& github, std::string_view repository);
// GitHub Enterprise Server has REST at /api/v3 and GraphQL at /api/graphql.
std::string graphql_path(std::string_view api_prefix);
// Whether the text has only letters, digits, "-", "_" and ".", and so needs no escaping in a URL or a shell.
bool is_plain_name(std::string_view text);

}  // namespace cordon::policy
