#include "policy/rules/tool_rules.hpp"

#include <fmt/format.h>
#include <array>
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/rules/commands.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

struct ToolFamily {
    std::string_view claudes_name;
    ToolKind kind;
    std::string_view aliases;  // Codex's and Gemini CLI's
    std::string_view others;   // of agents whose tools a policy must name
};

constexpr std::array tool_families{
    ToolFamily{"Bash", ToolKind::shell, "run_shell_command exec_command shell_command", "bash shell"},
    ToolFamily{"Bash", ToolKind::code, "exec write_stdin", "local_shell write_bash"},
    ToolFamily{"Bash", ToolKind::other, "wait list_background_processes read_background_output"},
    ToolFamily{"Edit", ToolKind::edit, "replace apply_patch", "edit MultiEdit NotebookEdit patch"},
    ToolFamily{"Write", ToolKind::edit, "write_file", "write create"},
    // The last two of Read's only show the agent's progress.
    ToolFamily{"Read", ToolKind::reading,
               "read_file read_many_files list_directory view_image update_plan update_topic", "read view"},
    ToolFamily{"Grep", ToolKind::reading, "grep_search search_file_content", "grep"},
    ToolFamily{"Glob", ToolKind::reading, "glob"},
    ToolFamily{"WebFetch", ToolKind::fetch, "", "webfetch"},
    ToolFamily{"WebSearch", ToolKind::other, "google_web_search"},
    // Gemini CLI has other names for the tools of cordon's own servers.
    ToolFamily{"mcp__github__get", ToolKind::other, "mcp_github_get"},
    ToolFamily{"mcp__git__diff", ToolKind::other, "mcp_git_diff"},
    ToolFamily{"mcp__git__log", ToolKind::other, "mcp_git_log"},
    ToolFamily{"mcp__git__show", ToolKind::other, "mcp_git_show"},
    ToolFamily{"mcp__git__blame", ToolKind::other, "mcp_git_blame"},
    ToolFamily{"Skill", ToolKind::named, "", "skill"},
    ToolFamily{"Agent", ToolKind::named, "", "Task task"},
};

}  // namespace

KnownTool known_tool(std::string_view name) {
    for (const ToolFamily& family : tool_families) {
        const bool is_alias = is_word_in(family.aliases, name);
        if (is_alias || name == family.claudes_name || is_word_in(family.others, name))
            return {family.claudes_name, family.kind, is_alias};
    }
    return {};
}

ToolRule ToolRule::read(std::string_view text) {
    ToolRule rule{.text = text, .refuses = text.starts_with('!')};
    rule.tool = text.substr(rule.refuses ? 1 : 0);
    const std::size_t open = rule.tool.find('(');
    if (open == std::string_view::npos || !text.ends_with(')')) return rule;
    const std::string_view inside = trim(rule.tool.substr(open + 1, rule.tool.size() - open - 2));
    rule.tool = rule.tool.substr(0, open);
    if (inside != "*") rule.argument = inside;
    return rule;
}

std::optional<std::string> ToolRule::problem() const {
    if (!argument) return std::nullopt;
    if (argument->empty()) return "the parentheses are empty; leave them out for the whole tool";
    if (contains(*argument, "),") || contains(*argument, ") ")) return "give one rule at a time";
    switch (known_tool(tool).kind) {
        case ToolKind::shell:
            return command_pattern_problem(*argument);
        case ToolKind::edit:
            if (argument->starts_with('!') || contains("/" + std::string(*argument), "/../"))
                return "a path pattern is as in .gitignore, such as src/** or /README.md";
            return std::nullopt;
        case ToolKind::fetch:
            if (argument->starts_with("domain:") && normal_host_pattern(argument->substr(7))) return std::nullopt;
            return "write it as WebFetch(domain:docs.rs)";
        case ToolKind::named:
            return std::nullopt;
        case ToolKind::reading:
            return "a rule on one tool would not stop the others from reading; to keep files from the agent, use "
                   "files.hide or --hide";
        default:
            return "only a shell, the edits, WebFetch, Skill and Agent take a rule on their arguments";
    }
}

bool ToolRule::covers(std::string_view name) const {
    if (wildcard_matches(tool, name) || (refuses && wildcard_matches(lower(tool), lower(name)))) return true;
    const KnownTool called =
        known_tool(name).claudes_name.empty() && refuses ? known_tool(lower(name)) : known_tool(name);
    const KnownTool own = known_tool(tool);
    if (called.claudes_name.empty()) return false;
    // As in Claude Code, a rule on paths is about every tool that edits.
    if (argument && own.kind == ToolKind::edit && called.kind == ToolKind::edit)
        return refuses || called.is_alias || name == "Edit" || name == "Write";
    if (refuses && argument) return own.claudes_name == called.claudes_name;
    return tool == called.claudes_name && (called.is_alias || refuses);
}

std::string ToolRule::path_pattern(std::string_view workspace, std::string_view home) const {
    std::string pattern(argument.value());
    if (pattern.starts_with("./")) return pattern.substr(1);
    if (pattern.starts_with("~/")) pattern.replace(0, 1, "/" + std::string(home));
    if (!pattern.starts_with("//") && !within(pattern, workspace)) return pattern;
    const auto inside = path_below(workspace, std::string_view(pattern).substr(pattern.starts_with("//") ? 1 : 0));
    return inside ? fmt::format("/{}", inside->empty() ? "**" : *inside) : pattern;
}

std::vector<std::string> ToolRule::programs() const {
    if (!argument || known_tool(tool).kind != ToolKind::shell) return {};
    std::vector<std::string> names{"bash", "sh", "env"};
    if (auto named = program_in_pattern(*argument)) names.push_back(std::move(*named));
    return names;
}

}  // namespace cordon::policy
