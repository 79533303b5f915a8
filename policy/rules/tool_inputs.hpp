#pragma once

#include <string_view>
#include <vector>
#include "policy/policy.hpp"
#include "policy/rules/tool_rules.hpp"
#include "policy/rules/verdict.hpp"

namespace cordon::policy {

// A policy's rules on one tool's arguments.
struct InputRules {
    std::vector<ToolRule> allowing;
    std::vector<ToolRule> refusing;
    bool allows_the_rest = false;  // the policy also has the whole tool
};

// A refusal's reason is written for the model too, so that it can try another way.
Verdict judge_input(const Policy& policy, const InputRules& rules, std::string_view name, std::string_view input);

}  // namespace cordon::policy
