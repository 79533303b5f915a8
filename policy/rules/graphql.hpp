#pragma once

#include <string_view>

#include "policy/rules/verdict.hpp"

namespace cordon::policy {

// Allows a document only if every definition in it is a query or a fragment. Text that two GraphQL readers might
// split differently is refused.
Verdict judge_graphql_document(std::string_view document);

struct GraphqlRequest {
    Verdict verdict;
    bool malformed = false;
};

// Takes the JSON body of a POST.
GraphqlRequest judge_graphql_request(std::string_view body);

}  // namespace cordon::policy
