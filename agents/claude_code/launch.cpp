// Starts Claude Code so that nothing in the checkout configures it.
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "agents/briefing.hpp"
#include "agents/claude_code/claude_code.hpp"
#include "agents/inputs.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "proxy/credentials/settings.hpp"
#include "sandbox/plan/agent_environment.hpp"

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
    if (!options.program && !find_program("claude", sandbox::search_path_of(Environment::of_process()))) {
        throw sandbox::CommandError(
            supervisor::exit_status::not_found,
            "claude is not on the PATH; run npm install -g @anthropic-ai/claude-code, or give --claude PATH");
    }
    // With no setting source, the checkout's hooks, MCP servers, CLAUDE.md, skills and variables are all ignored.
    Job job{.command = {options.program.value_or("claude"), "--setting-sources", "", "--strict-mcp-config",
                        "--permission-mode", "dontAsk"},
            .variables = {{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"},
                          // With attachments on, "@path" in a prompt would read a file with no tool call.
                          {"CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"},
                          {"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"},
                          {"ENABLE_TOOL_SEARCH", "false"}},
            .needs_model = true};
    if (options.model) add_words(job, {"--model", *options.model});
    return job;
}

// The proxy enforces the tool list. These options only keep Claude Code from offering, or asking about, other tools.
void offer_tools(Job& job, const policy::Policy& policy) {
    std::vector<std::string> built_in;
    for (const std::string& tool : policy.tools) {
        if (!tool.starts_with("mcp__") && tool != "StructuredOutput") built_in.push_back(tool);
    }
    const bool has_pattern = std::ranges::any_of(built_in, [](const std::string& tool) { return contains(tool, "*"); });
    add_words(job,
              {"--tools", has_pattern ? "default" : join(built_in, ","), "--allowedTools", join(policy.tools, ",")});
    if (!policy.github.enabled) return;
    const nlohmann::json servers{
        {"mcpServers", {{"github", {{"type", "http"}, {"url", policy::local_url(policy::mcp_port) + "/mcp"}}}}}};
    add_words(job, {"--mcp-config", servers.dump()});
}

// Loads the skills as a plugin, which is the only way while setting sources are off. Returns prompt text that lists
// them, because Claude Code sends its own list as an attachment, and attachments are off too.
std::string add_skills(Job& job, policy::Policy& policy, const std::string& named) {
    const std::string folder = sandbox::trace_named(named, policy.workspace).real;
    auto skills = sandbox::expand_below(folder, "*/SKILL.md");
    if (skills.empty()) fail("{} holds no skill; each is a folder with a SKILL.md in it", named);
    policy.files.read.push_back(folder);
    policy.tools.emplace_back("Skill");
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
void skip_first_run_questions(Job& job, const policy::Policy& policy) {
    const nlohmann::json answers{{"hasCompletedOnboarding", true},
                                 {"customApiKeyResponses", {{"approved", nlohmann::json::array({proxy::placeholder})}}},
                                 {"projects", {{policy.workspace, {{"hasTrustDialogAccepted", true}}}}}};
    job.files[sandbox::trace(sandbox::the_caller().home).real + "/.claude.json"] = answers.dump();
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
    AnswerSettings answer{.agent = name, .on_terminal = ::isatty(STDOUT_FILENO) != 0};
    if (options.schema) {
        answer.schema = read_schema(*options.schema, policy);
        add_words(job, {"--json-schema", *answer.schema});
        job.has_result = true;
    }
    return answer;
}

}  // namespace

Launch launch(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy) {
    refuse_restrictions_without_effect(options.passed_on, policy);
    Job job = bare_client(options);
    std::vector<std::string> instructions;
    if (const auto& path = options.instructions) instructions.push_back(read_text(*path, policy, longest_prompt));
    if (const auto& folder = options.skills) instructions.push_back(add_skills(job, policy, *folder));
    if (std::string briefing = briefing_for(policy); !briefing.empty()) instructions.push_back(std::move(briefing));
    if (!options.conversation.empty()) add_words(job, {"--resume", options.conversation});
    if (!instructions.empty()) {
        const std::string path = "/run/cordon/instructions.md";
        job.files[path] = join(instructions, "\n\n");
        add_words(job, {"--append-system-prompt-file", path});
    }
    offer_tools(job, policy);
    job.input = read_prompt();
    std::optional<AnswerSettings> answer;
    if (job.input) {
        // With a slash first, Claude Code would take the prompt for a command of its own, and never ask the model.
        const bool names_skill = options.skills && job.input->starts_with("/operator:");
        if (job.input->starts_with('/') && !names_skill) job.input->insert(0, " ");
        if (!options.skills) add_words(job, {"--disable-slash-commands"});
        answer = ask_for_answer(job, policy, options);
    } else {
        skip_first_run_questions(job, policy);
    }
    job.command.insert(job.command.end(), options.passed_on.begin(), options.passed_on.end());
    return {std::move(job), std::move(answer)};
}

}  // namespace cordon::agents::claude_code
