#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"

// What each mode allows when the operator says nothing.
namespace cordon::policy {

// In the order of Mode.
inline constexpr std::array<std::string_view, 2> mode_names{"review", "fix"};

inline std::string_view name_of(Mode mode) {
    return mode_names.at(static_cast<std::size_t>(mode));
}

// With these, a review reads the checkout's history.
inline constexpr std::array<std::string_view, 4> git_tools{"mcp__git__diff", "mcp__git__log", "mcp__git__show",
                                                           "mcp__git__blame"};

inline std::vector<std::string> default_tools(Mode mode) {
    std::vector<std::string> tools{"Read", "Grep", "Glob", "StructuredOutput", "mcp__github__get"};
    tools.insert(tools.end(), git_tools.begin(), git_tools.end());
    if (mode == Mode::fix) tools.insert(tools.end(), {"Bash", "Edit", "Write"});
    return tools;
}

inline std::vector<std::string> default_programs(Mode mode) {
    if (mode == Mode::fix) return {"@system", "@workspace"};
    return {"@inspect"};
}

// The variables that hold the model's and GitHub's tokens. Neither the agent nor a network rule may be given them.
inline constexpr std::array<std::string_view, 8> managed_variables{"CF_AIG_TOKEN",
                                                                   "ANTHROPIC_AUTH_TOKEN",
                                                                   "ANTHROPIC_API_KEY",
                                                                   "CLAUDE_CODE_OAUTH_TOKEN",
                                                                   "ANTHROPIC_CUSTOM_HEADERS",
                                                                   "GH_TOKEN",
                                                                   "GITHUB_TOKEN",
                                                                   "ACTIONS_ID_TOKEN_REQUEST_TOKEN"};

}  // namespace cordon::policy
