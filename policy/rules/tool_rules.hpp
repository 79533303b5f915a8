#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

// What a tool's arguments say, for rules.
enum class ToolKind : std::uint8_t {
    other,
    shell,    // a command
    code,     // a program or keystrokes, which can run any command and cannot be read
    edit,     // a file's path, or a patch
    fetch,    // a URL
    named,    // a skill or a subagent
    reading,  // it cannot be limited by a rule
};

// An agent's tool, with the name that Claude Code has for its like.
struct KnownTool {
    std::string_view claudes_name;
    ToolKind kind = ToolKind::other;
    bool is_alias = false;  // Claude Code's name in a policy allows it too
};
KnownTool known_tool(std::string_view name);

// One entry of a policy's "tools", such as "Read", "mcp__docs__*", "Bash(npm test:*)" or "!Bash(git push:*)".
struct ToolRule {
    std::string_view text;
    std::string_view tool;
    std::optional<std::string_view> argument;  // without one, it is about the whole tool
    bool refuses = false;

    // The result refers to `text`.
    static ToolRule read(std::string_view text);

    [[nodiscard]] std::optional<std::string> problem() const;
    // Whether it is about this tool. One that refuses covers every agent's like of it, in any letter case.
    [[nodiscard]] bool covers(std::string_view name) const;
    [[nodiscard]] bool limits_edits() const { return known_tool(tool).kind == ToolKind::edit; }
    // An edit rule's argument as a line of .gitignore at the top of the workspace. For a place outside, it starts with
    // "//".
    [[nodiscard]] std::string path_pattern(std::string_view workspace, std::string_view home) const;
    // What a shell rule needs in a review.
    [[nodiscard]] std::vector<std::string> programs() const;
};

}  // namespace cordon::policy
