#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"
#include "policy/prices.hpp"
#include "policy/verdict.hpp"

// What may be asked of the model's API, and which of its tool calls may reach the client.
namespace cordon::policy {

enum class ModelEndpoint { none, messages, count_tokens, models };

ModelEndpoint model_endpoint(std::string_view method, std::string_view target);
Verdict judge_model_endpoint(ModelEndpoint endpoint);

struct ModelRequest {
    Verdict verdict;
    bool malformed = false;
    std::string model;
    std::uint64_t most_input_tokens = 0;
    std::uint64_t most_output_tokens = 0;
    std::uint64_t likely_input_tokens = 0;
    Premiums premiums;
    // The ids of the tool calls that, by this request, the client refused to run.
    std::vector<std::string> refused_calls;
    bool unbounded = false;  // the API may take many turns by itself, so no cost can be foreseen
};

// Takes the body of a request for messages or count_tokens.
ModelRequest judge_model_request(const Policy& policy, std::string_view body);

Verdict judge_tool(const Policy& policy, std::string_view name);

}  // namespace cordon::policy
