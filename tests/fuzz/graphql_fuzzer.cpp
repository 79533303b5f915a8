// No text hides a mutation that comes after a document, or before any text.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "policy/rules/graphql.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon::policy;
    const std::string text(reinterpret_cast<const char*>(data), size);
    const GraphqlRequest request = judge_graphql_request(text);
    if (request.verdict.allowed && request.malformed) std::abort();
    if (judge_graphql_document(text + "\nmutation { a }").allowed) std::abort();
    if (judge_graphql_document("{ a } mutation " + text).allowed) std::abort();
    if (judge_graphql_document(text).allowed && !judge_graphql_document(text + "\n{ a }").allowed) std::abort();
    return 0;
}
