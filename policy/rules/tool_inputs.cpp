#include "policy/rules/tool_inputs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <filesystem>
#include <functional>
#include "base/json.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/rules/commands.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/path_patterns.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

constexpr std::size_t longest_quoted = 120;

// One thing that a call acts on, such as a command or a path.
struct Subject {
    std::string shown;
    std::function<bool(const ToolRule&)> matches;
    std::optional<std::string> cure;  // the argument of a rule that would allow it
    bool changes_workspace = false;
};

// Agents differ in what they call an argument, so each of the keys that a call has counts.
std::vector<std::string> texts_under(const Json& input, std::string_view keys) {
    std::vector<std::string> texts;
    for (const std::string_view key : split(keys, ' ')) {
        if (input.has(key)) texts.push_back(input[key].text());
    }
    return texts;
}

std::string listed(const std::vector<ToolRule>& rules) {
    std::vector<std::string> texts;
    for (const ToolRule& rule : rules) texts.emplace_back(rule.text);
    return first_few(texts);
}

// Returns why the commands cannot be known, or nothing.
std::string add_commands(const Json& input, const InputRules& rules, std::vector<Subject>& subjects) {
    // Codex lets a call choose the program that reads its command.
    for (const std::string& shell : texts_under(input, "shell")) {
        if (!is_word_in("bash /bin/bash /usr/bin/bash", shell)) return "a shell other than bash";
    }
    if (input.has("env")) return "variables of its own";
    for (const std::string& text : texts_under(input, "command cmd")) {
        const ShellScript script = read_shell(text);
        if (!script.unreadable.empty()) return script.unreadable;
        if (!rules.allows_the_rest && script.has_variables) return "a variable";
        if (!rules.allows_the_rest && script.writes) return "a redirection that writes";
        for (const Words& words : script.commands) {
            if (!rules.refusing.empty() && runs_unread_text(words)) return "a wrapper that runs other commands";
            std::string shown = join(words, " ");
            std::erase(shown, expands);
            const auto matches = [words](const ToolRule& rule) {
                return (rule.refuses ? may_be_meant : is_surely_meant)(rule.argument.value(), words);
            };
            subjects.push_back({shown, matches, pattern_for(words)});
        }
    }
    return "";
}

std::vector<std::string> paths_in_patch(std::string_view patch) {
    std::vector<std::string> paths;
    for (const std::string_view raw : split(patch, '\n')) {
        const std::string_view line = trim(raw);
        for (const std::string_view start : {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
            if (line.starts_with(start)) paths.emplace_back(trim(line.substr(start.size())));
        }
    }
    return paths;
}

void add_paths(const Policy& policy, const Json& input, std::string_view free_text, std::vector<Subject>& subjects) {
    std::vector<std::string> paths = texts_under(input, "file_path filePath notebook_path path");
    std::vector<std::string> patches = texts_under(input, "input patch patchText");
    if (!input.is_object()) patches.emplace_back(free_text);
    for (const std::string& patch : patches) std::ranges::move(paths_in_patch(patch), std::back_inserter(paths));
    for (const std::string& written : paths) {
        const std::filesystem::path start =
            written.starts_with("~/") ? policy.home : policy.workspace + "/" + policy.folder;
        const std::string path = (start / written.substr(written.starts_with("~/") ? 2 : 0)).lexically_normal();
        const auto inside = path_below(policy.workspace, path);
        const std::string shown(inside.value_or(path));
        const auto matches = [&policy, shown, is_inside = inside.has_value()](const ToolRule& rule) {
            const std::string text = rule.path_pattern(policy.workspace, policy.home);
            if (text.starts_with("//") == is_inside) return false;
            const auto pattern =
                PathPattern::parse(text.substr(is_inside ? 0 : 1), rule.refuses ? LetterCase::any : LetterCase::exact);
            return pattern && pattern->covers(std::string_view(shown).substr(is_inside ? 0 : 1), false);
        };
        const std::string top = shown.substr(0, shown.find('/'));
        subjects.push_back(
            {shown, matches,
             inside && is_plain_name(top) ? std::optional(top == shown ? "/" + top : top + "/**") : std::nullopt,
             inside.has_value()});
    }
}

void add_hosts(const Json& input, std::vector<Subject>& subjects) {
    for (const std::string& text : texts_under(input, "url")) {
        // A client may read a backslash as a slash, and so find another host.
        const auto url = contains(text, "\\") ? std::nullopt : parse_url(text);
        if (!url) return subjects.clear();
        const auto matches = [host = url->origin.host](const ToolRule& rule) {
            return host_matches(normal_host_pattern(rule.argument->substr(7)).value(), host);
        };
        subjects.push_back({url->origin.host, matches, "domain:" + url->origin.host});
    }
}

void add_names(const Json& input, std::vector<Subject>& subjects) {
    for (const std::string& name : texts_under(input, "skill subagent_type name")) {
        const auto matches = [name](const ToolRule& rule) {
            return wildcard_matches(lower(rule.argument.value()), lower(name));
        };
        subjects.push_back({name, matches, is_plain_name(name) ? std::optional(name) : std::nullopt});
    }
}

Verdict judge_subjects(const std::vector<Subject>& subjects, const InputRules& rules) {
    Verdict verdict{true, "rule"};
    for (const Subject& subject : subjects) {
        const std::string shown = printable(subject.shown.substr(0, longest_quoted));
        if (const auto found = std::ranges::find_if(rules.refusing, subject.matches); found != rules.refusing.end())
            return {false, fmt::format("`{}` is refused by {}", shown, found->text)};
        if (rules.allows_the_rest) continue;
        const auto found = std::ranges::find_if(rules.allowing, subject.matches);
        if (found != rules.allowing.end()) {
            if (verdict.allowed && !contains(verdict.reason, found->text))
                verdict.reason += fmt::format(" {}", found->text);
            continue;
        }
        if (verdict.allowed) verdict = {false, fmt::format("`{}` matches none of {}", shown, listed(rules.allowing))};
        const Remedy remedy{Remedy::List::tools,
                            fmt::format("{}({})", rules.allowing.front().tool, subject.cure.value_or(""))};
        if (subject.cure && verdict.remedies.size() < 8 && std::ranges::count(verdict.remedies, remedy) == 0)
            verdict.remedies.push_back(remedy);
    }
    return verdict.reason == "rule" ? Verdict{true, "tool allowed"} : verdict;
}

}  // namespace

Verdict judge_input(const Policy& policy, const InputRules& rules, std::string_view name, std::string_view input) {
    const auto [document, problem] = parse_json(input);
    const Json arguments = problem.empty() ? Json(document) : Json();
    const ToolKind kind = known_tool(known_tool(name).claudes_name.empty() ? lower(name) : std::string(name)).kind;
    std::vector<Subject> subjects;
    if (kind == ToolKind::other) return {true, "tool allowed"};
    if (kind == ToolKind::code)
        return {false,
                "what it runs cannot be checked against the rules on commands; use a model with a plain shell tool, "
                "such as gpt-5.5"};
    if (const std::string unknown = kind == ToolKind::shell ? add_commands(arguments, rules, subjects) : "";
        !unknown.empty())
        return {false,
                fmt::format("the command has {}, so it cannot be checked against the rules; write it as plain commands",
                            unknown)};
    if (kind == ToolKind::edit) add_paths(policy, arguments, input, subjects);
    if (kind == ToolKind::fetch) add_hosts(arguments, subjects);
    if (kind == ToolKind::named) add_names(arguments, subjects);
    if (subjects.empty())
        return {false, "its input does not say what it acts on, so it cannot be checked against the rules"};
    if (policy.mode == Mode::review && std::ranges::any_of(subjects, &Subject::changes_workspace))
        return {false, "a review cannot change the workspace", {{Remedy::List::mode, "fix"}}};
    return judge_subjects(subjects, rules);
}

}  // namespace cordon::policy
