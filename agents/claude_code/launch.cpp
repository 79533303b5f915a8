// Starts Claude Code so that nothing in the checkout configures it, unless the operator trusts that.
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <set>
#include "agents/claude_code/claude_code.hpp"
#include "agents/claude_code/trust.hpp"
#include "agents/conversations.hpp"
#include "agents/inputs.hpp"
#include "agents/inside/inside.hpp"
#include "agents/launching.hpp"
#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/rules/tool_rules.hpp"
#include "policy/rules/tools.hpp"
#include "proxy/credentials/settings.hpp"

namespace cordon::agents::claude_code {
namespace {

using supervisor::Job;

void add_words(Job& job, std::initializer_list<std::string> words) {
    job.command.insert(job.command.end(), words);
}

// Refuses Claude Code options that look like restrictions but have no effect, because Claude Code merges them with
// cordon's tool lists or lets those lists win.
void refuse_restrictions_without_effect(const std::vector<std::string>& words, const policy::Policy& policy) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string option = words[at].substr(0, words[at].find('='));
        std::string value = option != words[at]     ? words[at].substr(option.size() + 1)
                            : at + 1 < words.size() ? words[at + 1]
                                                    : "";
        if (option == "--settings" && !trim(value).starts_with('{')) value = read_text(value, policy, longest_prompt);
        const bool has_no_effect =
            option == "--allowedTools" || option == "--allowed-tools" || option == "--tools" ||
            option == "--restricted" ||
            (option == "--permission-mode" && value != "plan" && value != "dontAsk" && value != "bypassPermissions") ||
            (option == "--settings" && (contains(value, "\"allow\"") || contains(value, "\"defaultMode\"")));
        if (!has_no_effect) continue;
        fail(
            "Claude Code's {} would restrict nothing here, because all of the policy's tools stay allowed. List the "
            "tools that you want under \"tools\" in a policy, or take some away with -- --disallowedTools",
            option);
    }
}

Job bare_client(const AgentOptions& options) {
    Job job{.command = {agents_program(options, name, "@anthropic-ai/claude-code"), "--permission-mode", "dontAsk"},
            .variables = {{"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"}, {"ENABLE_TOOL_SEARCH", "false"}},
            .needs_model = true};
    prepare_any_job(job);
    if (!options.trust) {
        // With no setting source, the checkout's hooks, MCP servers, CLAUDE.md, skills and variables are all ignored.
        add_words(job, {"--setting-sources", "", "--strict-mcp-config"});
        // With attachments on, "@path" in a prompt would read a file with no tool call.
        job.variables["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1";
    }
    if (options.model) add_words(job, {"--model", *options.model});
    return job;
}

// The proxy enforces the tool list. These options only keep Claude Code from offering, or asking about, other tools.
void offer_tools(Job& job, const policy::Policy& policy, const std::vector<McpServer>& own_servers) {
    std::set<std::string> allowed;
    std::vector<std::string> refused;
    for (const std::string& text : policy.tools) {
        const auto rule = policy::ToolRule::read(text);
        if (rule.refuses && !rule.argument) refused.emplace_back(rule.tool);
        if (!rule.refuses) allowed.emplace(rule.tool);
        if (!rule.refuses && rule.argument && rule.limits_edits()) allowed.insert({"Edit", "Write"});
    }
    std::vector<std::string> built_in;
    for (const std::string& tool : allowed) {
        if (!tool.starts_with("mcp__") && tool != "StructuredOutput" && std::ranges::count(refused, tool) == 0)
            built_in.push_back(tool);
    }
    const bool has_pattern = std::ranges::any_of(built_in, [](const std::string& tool) { return contains(tool, "*"); });
    add_words(job, {"--tools", has_pattern ? "default" : join(built_in, ","), "--allowedTools",
                    join({allowed.begin(), allowed.end()}, ",")});

    nlohmann::json servers;
    for (const auto& [server, url, command] : own_servers) {
        if (command.empty()) servers[server] = {{"type", "http"}, {"url", url}};
        if (!command.empty())
            servers[server] = {{"command", command.front()}, {"args", std::vector(command.begin() + 1, command.end())}};
    }
    if (!servers.is_null()) add_words(job, {"--mcp-config", nlohmann::json{{"mcpServers", servers}}.dump()});
}

// Claude Code takes only one addition to its system prompt, so the operator's joins cordon's.
void take_added_prompts(std::vector<std::string>& words, std::vector<std::string>& instructions,
                        const policy::Policy& policy) {
    for (auto word = words.begin(); word != words.end();) {
        const std::string option = word->substr(0, word->find('='));
        const bool is_joined = option != *word;
        if (!is_word_in("--append-system-prompt --append-system-prompt-file", option) ||
            (!is_joined && word + 1 == words.end())) {
            ++word;
            continue;
        }
        const std::string value = is_joined ? word->substr(option.size() + 1) : word[1];
        instructions.push_back(option.ends_with("-file") ? read_text(value, policy, longest_prompt) : value);
        word = words.erase(word, word + (is_joined ? 1 : 2));
    }
}

// Rules that name some skills stand as they are.
void allow_skills(policy::Policy& policy) {
    if (!policy::limits_to_rules(policy, "Skill")) policy.tools.emplace_back("Skill");
}

// Loads the skills as a plugin, which is the only way while setting sources are off. Returns prompt text that lists
// them, because Claude Code sends its own list as an attachment, and attachments are off too.
std::string add_skills(Job& job, policy::Policy& policy, const std::string& named) {
    const std::string folder = sandbox::trace_named(named, policy.workspace).real;
    auto skills = sandbox::expand_below(folder, "*/SKILL.md");
    if (skills.empty()) fail("{} holds no skill; each is a folder with a SKILL.md in it", named);
    // A path that adds nothing would still keep this run from sharing a cached set-up with one that has no skills.
    if (std::ranges::none_of(policy.files.read, [&](const std::string& path) { return within(folder, path); }))
        policy.files.read.push_back(folder);
    allow_skills(policy);
    const std::string plugin = "/run/cordon/plugin";
    job.files[plugin + "/.claude-plugin/plugin.json"] = R"({"name": "operator"})";
    job.links.push_back({plugin + "/skills", folder});
    add_words(job, {"--plugin-dir", plugin});

    std::ranges::sort(skills);
    std::string offer = "# Skills\nWhen one of these fits the task, load it with the Skill tool first.\n";
    for (const std::string& path : skills) {
        const std::string text = read_text(path, policy, longest_prompt);
        const std::string front_matter = text.starts_with("---") ? text.substr(3, text.find("\n---") - 3) : "";
        offer += fmt::format("\n## operator:{}\n{}\n", sandbox::parent_of(path).substr(folder.size() + 1),
                             trim(front_matter));
    }
    return offer;
}

// The home folder is empty, so an interactive session would start with questions about themes, keys and trust.
void skip_first_run_questions(Job& job, const policy::Policy& policy, const Json& callers_state) {
    nlohmann::json state = callers_state.raw();
    state["hasCompletedOnboarding"] = true;
    state["customApiKeyResponses"]["approved"] = nlohmann::json::array({proxy::placeholder});
    state["projects"][policy.workspace]["hasTrustDialogAccepted"] = true;
    job.files[home_inside() + "/.claude.json"] = state.dump();
}

// Sets up a non-interactive run. Returns nothing if the operator chose an output format of their own.
std::optional<AnswerSettings> ask_for_answer(Job& job, const policy::Policy& policy, const AgentOptions& options) {
    add_words(job, {"-p"});
    const auto sets_format = [](const std::string& word) { return word.starts_with("--output-format"); };
    if (std::ranges::any_of(options.passed_on, sets_format)) {
        if (options.schema) fail("--schema cannot be used with Claude Code's --output-format");
        return std::nullopt;
    }
    add_words(job, {"--output-format", "stream-json", "--verbose"});
    AnswerSettings answer = answer_settings(name, options, policy, job);
    if (answer.schema) add_words(job, {"--json-schema", *answer.schema});
    return answer;
}

}  // namespace

void prepare_any_job(Job& job) {
    job.variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1";
    job.variables["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1";
    // Otherwise WebFetch first asks Anthropic about each host, which the policy has decided already.
    job.files[managed_settings] = R"({"skipWebFetchPreflight": true})";
}

Launch launch(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy) {
    refuse_restrictions_without_effect(options.passed_on, policy);
    Job job = bare_client(options);
    std::vector<std::string> passed_on = options.passed_on;
    std::vector<std::string> instructions;

    take_added_prompts(passed_on, instructions, policy);
    if (const auto& folder = options.skills) instructions.push_back(add_skills(job, policy, *folder));
    if (!options.conversation.empty()) add_words(job, {"--resume", options.conversation});

    const Json callers_state = options.trust ? bring_callers_setup(job, policy) : Json();
    if (options.trust && !options.skills) allow_skills(policy);
    if (const auto memory = options.trust ? std::nullopt : unloaded_memory(policy, options.instructions))
        job.advice.push_back(*memory + " was not loaded; in a repository of your own, add --trust");
    const auto servers = prepare_review(job, options, policy, options.trust && prepare_to_undo_variables(job, policy));

    job.input = read_prompt();
    // A person can turn plan mode on at any time. The tool that ends it reaches nothing.
    const auto is_plan = [](const std::string& word) { return word == "plan" || word == "--permission-mode=plan"; };
    if (!job.input || std::ranges::any_of(passed_on, is_plan)) policy.tools.emplace_back("ExitPlanMode");
    offer_tools(job, policy, servers);
    add_instructions(job, options, policy, std::move(instructions));
    add_words(job, {"--append-system-prompt-file", instructions_file});

    std::optional<AnswerSettings> answer;
    if (job.input) {
        // With a slash first, Claude Code would take the prompt for a command of its own, and never ask the model.
        const bool names_skill = options.trust || (options.skills && job.input->starts_with("/operator:"));
        if (job.input->starts_with('/') && !names_skill) job.input->insert(0, " ");
        if (!options.skills && !options.trust) add_words(job, {"--disable-slash-commands"});
        answer = ask_for_answer(job, policy, options);
    }
    if (!job.input || options.trust) skip_first_run_questions(job, policy, callers_state);
    job.command.insert(job.command.end(), passed_on.begin(), passed_on.end());
    return {std::move(job), std::move(answer)};
}

std::vector<std::string> conversations(const std::string& home) {
    return conversations_in(home, ".claude/projects/*/*.jsonl", id_in_name);
}

}  // namespace cordon::agents::claude_code
