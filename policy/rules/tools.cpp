#include "policy/rules/tools.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/tool_inputs.hpp"
#include "policy/rules/tool_rules.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

// These tools are useless in a read-only workspace, so their remedy includes fix mode.
constexpr std::array<std::string_view, 3> editing_tools{"Edit", "Write", "NotebookEdit"};

// The agent chose the name, so no remedy is offered if it has characters that are special in a shell or a policy.
Remedies allowing_tool(std::string_view name) {
    if (!is_plain_name(name)) return {};
    return {{Remedy::List::tools, std::string(name)}};
}

// Returns all that the tool needs in order to work, which can include fix mode or a program as well as its name.
Remedies remedies_for_tool(const Policy& policy, std::string_view name) {
    const auto has = [](const auto& list, std::string_view item) { return std::ranges::count(list, item) > 0; };
    if (const KnownTool known = known_tool(name); known.is_alias) name = known.claudes_name;
    Remedies remedies = allowing_tool(name);
    if (policy.mode == Mode::review && has(editing_tools, name)) {
        const auto listed = [&](const std::string& tool) { return has(policy.tools, tool); };
        const bool follows_mode = std::ranges::all_of(default_tools(Mode::review), listed);
        if (follows_mode && has(default_tools(Mode::fix), name)) remedies.clear();
        remedies.insert(remedies.begin(), {Remedy::List::mode, "fix"});
    }
    if (name == "Bash" && !has(policy.programs, "bash") && !has(policy.programs, "@system"))
        remedies.push_back({Remedy::List::programs, "bash"});
    return remedies;
}

}  // namespace

bool has_rule_on_input(const Policy& policy, std::string_view name) {
    return std::ranges::any_of(policy.tools, [&](const std::string& text) {
        const ToolRule rule = ToolRule::read(text);
        return rule.argument && rule.covers(name);
    });
}

Verdict judge_tool(const Policy& policy, std::string_view name, std::string_view input) {
    InputRules rules;
    for (const std::string& text : policy.tools) {
        const ToolRule rule = ToolRule::read(text);
        if (!rule.covers(name)) continue;
        if (!rule.argument && rule.refuses) return {false, "the policy has " + text};
        rules.allows_the_rest |= !rule.argument;
        if (rule.argument) (rule.refuses ? rules.refusing : rules.allowing).push_back(rule);
    }
    if (!rules.allows_the_rest && rules.allowing.empty())
        return {false, "tool not allowed", remedies_for_tool(policy, name)};
    if (rules.allows_the_rest && rules.refusing.empty()) return {true, "tool allowed"};
    return judge_input(policy, rules, name, input);
}

// Patterns that start with "*" do not allow a feature, because they are meant for the client's own tools.
Verdict judge_api_feature(const Policy& policy, std::string_view feature, std::string_view name) {
    const bool allowed = std::ranges::any_of(policy.tools, [&](const std::string& pattern) {
        // Claude Code's WebSearch tool asks for the API's search.
        if (pattern == "WebSearch") return name == "web_search";
        return !pattern.starts_with('*') && (wildcard_matches(pattern, feature) || wildcard_matches(pattern, name));
    });
    for (const std::string& text : policy.tools) {
        const ToolRule rule = ToolRule::read(text);
        if (rule.refuses && !rule.argument && (rule.covers(name) || (rule.tool == "WebSearch" && name == "web_search")))
            return {false, "the policy has " + text};
    }
    if (allowed) return {true, "feature allowed"};
    return {false, fmt::format("the API's own {} is not allowed", feature), allowing_tool(name)};
}

Verdict judge_model(const Policy& policy, std::string_view name) {
    if (policy.model.allow.empty() || any_wildcard_matches(policy.model.allow, name)) return {true, "model allowed"};
    const bool is_plain = !trim(name).empty() && printable(name) == name && name.find_first_of("\"\\*") == name.npos;
    return {false, fmt::format("model {} not allowed", name),
            is_plain ? Remedies{{Remedy::List::models, std::string(name)}} : Remedies()};
}

bool limits_to_rules(const Policy& policy, std::string_view tool) {
    return std::ranges::any_of(policy.tools, [&](const std::string& text) {
        const ToolRule rule = ToolRule::read(text);
        return rule.argument && !rule.refuses && rule.covers(tool);
    });
}

}  // namespace cordon::policy
