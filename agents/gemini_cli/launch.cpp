// Starts Gemini CLI so that nothing in the checkout configures it.
#include <nlohmann/json.hpp>
#include "agents/gemini_cli/gemini_cli.hpp"
#include "agents/inside/inside.hpp"
#include "agents/launching.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/tools.hpp"

namespace cordon::agents::gemini_cli {
namespace {

constexpr const char* fixed_settings =
#include "agents/gemini_cli/settings.json.inc"
    ;

constexpr std::string_view own_tools =
    "read_file read_many_files list_directory glob grep_search replace write_file run_shell_command "
    "list_background_processes read_background_output web_fetch google_web_search invoke_agent activate_skill "
    "update_topic enter_plan_mode exit_plan_mode write_todos ask_user";

// cordon is the wall, so nothing waits for approval. The proxy enforces the tool list, and the second rule only keeps
// Gemini CLI from offering the others.
std::string rules_for(const policy::Policy& policy) {
    std::vector<std::string_view> refused;
    for (const std::string_view tool : split(own_tools, ' ')) {
        if (!policy::has_rule_on_input(policy, tool) && !policy::judge_tool(policy, tool).allowed)
            refused.push_back(tool);
    }
    std::string rules =
        "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 1\n"
        "allowRedirection = true\nallowCommandSubstitution = true\n";
    if (!refused.empty())
        rules += "[[rule]]\ndecision = \"deny\"\npriority = 2\ntoolName = " + nlohmann::json(refused).dump() + "\n";
    return rules;
}

nlohmann::json settings_for(const policy::Policy& policy, const std::vector<McpServer>& servers) {
    nlohmann::json settings = nlohmann::json::parse(fixed_settings);
    // Its own tools refuse any path outside these and its current folder.
    nlohmann::json& folders = settings["context"]["includeDirectories"];
    folders = {policy.workspace, sandbox::output_folder};
    for (const auto& paths : {policy.files.read, policy.files.scratch})
        std::ranges::copy_if(paths, std::back_inserter(folders), sandbox::is_folder);
    for (const auto& [server, url, command] : servers) {
        if (command.empty()) settings["mcpServers"][server] = {{"httpUrl", url}};
        if (command.empty()) continue;
        settings["mcpServers"][server] = {{"command", command.front()},
                                          {"args", std::vector(command.begin() + 1, command.end())}};
        folders.push_back(sandbox::notes_folder);
    }
    return settings;
}

}  // namespace

Launch launch(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy) {
    supervisor::Job job{.command = {agents_program(options, name, "@google/gemini-cli"), "--skip-trust"},
                        .variables = {{"GEMINI_CLI_NO_RELAUNCH", "true"}},
                        .needs_model = true};
    // No setting stops it from loading these, and .gemini/.env could replace the system prompt. They come first, so
    // that the operator's "!" can show them again.
    policy.files.hide.insert(policy.files.hide.begin(), {"**/.gemini", "**/GEMINI.md"});
    const std::string folder = home_inside() + "/.gemini/";
    job.files[folder + "settings.json"] = settings_for(policy, prepare_review(job, options, policy)).dump();
    job.files[folder + "policies/cordon.toml"] = rules_for(policy);
    job.links.push_back({folder + "GEMINI.md", instructions_file});
    job.input = read_prompt();

    std::vector<std::string>& words = job.command;
    std::vector<std::string> instructions;
    std::optional<AnswerSettings> answer;
    if (options.model) words.insert(words.end(), {"--model", *options.model});
    if (!options.conversation.empty()) words.insert(words.end(), {"--resume", options.conversation});
    if (job.input) {
        answer = answer_settings(name, options, policy, job);
        if (answer->schema)
            instructions.push_back("Your last message must be only a JSON object that fits this schema:\n" +
                                   *answer->schema);
        // With a slash first, it would take the prompt for a command, perhaps one of the checkout's.
        if (job.input->starts_with('/')) job.input->insert(0, "The task: ");
        words.insert(words.end(), {"--output-format", "stream-json"});
    }
    add_instructions(job, options, policy, std::move(instructions));
    words.insert(words.end(), options.passed_on.begin(), options.passed_on.end());
    return {std::move(job), std::move(answer)};
}

// A file's name has only the start of its id, so the latest conversation is the only one that can go on.
std::vector<std::string> conversations(const std::string& home) {
    if (sandbox::expand_below(home, ".gemini/tmp/*/chats/session-*").empty()) return {};
    return {"latest"};
}

}  // namespace cordon::agents::gemini_cli
