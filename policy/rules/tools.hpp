#pragma once

#include <string_view>

#include "policy/policy.hpp"
#include "policy/rules/verdict.hpp"

// Which tools and models the agent may use, whatever protocol it speaks.
namespace cordon::policy {

// Judges a tool that the agent's client would run.
Verdict judge_tool(const Policy& policy, std::string_view name);
// Judges something that the model's API would do by itself, out of the proxy's sight. `feature` is the full type, such
// as "web_search_20250305", and `name` is that type without its date.
Verdict judge_api_feature(const Policy& policy, std::string_view feature, std::string_view name);
Verdict judge_model(const Policy& policy, std::string_view name);

}  // namespace cordon::policy
