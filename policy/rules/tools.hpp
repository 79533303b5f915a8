#pragma once

#include <string_view>

#include "policy/policy.hpp"
#include "policy/rules/verdict.hpp"

// Which tools and models the agent may use, whatever protocol it speaks.
namespace cordon::policy {

// Whether a call of this tool can be judged only once its input is whole.
bool has_rule_on_input(const Policy& policy, std::string_view name);
// Judges a call that the agent's client would run. `input` is JSON, or the text of a tool that takes free text.
Verdict judge_tool(const Policy& policy, std::string_view name, std::string_view input = "");
// Judges something that the model's API would do by itself, out of the proxy's sight. `feature` is the full type, such
// as "web_search_20250305", and `name` is that type without its date.
Verdict judge_api_feature(const Policy& policy, std::string_view feature, std::string_view name);
Verdict judge_model(const Policy& policy, std::string_view name);

// Whether an entry such as "Bash(make:*)" allows the tool for some arguments.
bool limits_to_rules(const Policy& policy, std::string_view tool);

}  // namespace cordon::policy
