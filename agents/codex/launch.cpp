// Starts Codex so that nothing in the checkout configures it.
#include <algorithm>
#include "agents/codex/codex.hpp"
#include "agents/conversations.hpp"
#include "agents/inside/inside.hpp"
#include "agents/launching.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/rules/routes.hpp"
#include "policy/rules/tools.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "sandbox/plan/programs.hpp"

namespace cordon::agents::codex {
namespace {

constexpr const char* settings =
#include "agents/codex/config.toml.inc"
    ;

// A string or a list of strings in JSON is also one in TOML.
std::string as_toml(const Json& value) {
    return value.dump();
}

std::string settings_for(const policy::Policy& policy, const std::vector<McpServer>& servers) {
    const bool may_search = policy::judge_api_feature(policy, "web_search", "web_search").allowed;
    std::string text = fmt::format("web_search = \"{}\"\n{}", may_search ? "live" : "disabled", settings);
    text += fmt::format("base_url = \"{}/openai/v1\"\n", policy::local_url(policy::model_port));
    for (const auto& [server, url, command] : servers) {
        text += fmt::format("\n[mcp_servers.{}]\n", server);
        text += command.empty() ? fmt::format("url = {}\n", as_toml(url))
                                : fmt::format("command = {}\nargs = {}\n", as_toml(command.front()),
                                              as_toml(std::vector(command.begin() + 1, command.end())));
    }
    return text;
}

// Codex reads only through a shell, so a review gets one. The read-only workspace and the list of programs hold it.
void let_it_read(policy::Policy& policy) {
    if (policy.mode != policy::Mode::review || !policy::judge_tool(policy, "Read").allowed ||
        policy::limits_to_rules(policy, "exec_command"))
        return;
    policy.tools.emplace_back("Bash");
    policy.programs.emplace_back("bash");
}

// npm's package is a script that starts a native program, which has helpers of its own.
void allow_own_programs(const std::string& program, policy::Policy& policy) {
    const sandbox::TracedPath route =
        sandbox::trace(sandbox::find_command(program, sandbox::search_path_of(Environment::of_process())));
    if (std::ranges::count(policy.programs, "@system") > 0) return;
    const std::string folder = sandbox::parent_of(route.real);
    for (const char* pattern :
         {"codex-code-mode-host", "../node_modules/@openai/codex-linux-*/vendor/*/bin/*",
          "../../codex-linux-*/vendor/*/bin/*", "../node_modules/@openai/codex-linux-*/vendor/*/codex-path/rg",
          "../../codex-linux-*/vendor/*/codex-path/rg"}) {
        for (const std::string& path : sandbox::expand_below(folder, pattern))
            policy.programs.push_back(sandbox::trace(path).real);
    }
    // It asks these about the system when it starts.
    policy.programs.insert(policy.programs.end(), {"getconf", "lsb_release", "uname", "getopt"});
}

}  // namespace

Launch launch(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy) {
    supervisor::Job job{.command = {agents_program(options, name, "@openai/codex")}, .needs_model = true};
    if (policy::has_rule_on_input(policy, "exec") && !options.model && options.passed_on.empty())
        fail(
            "Codex's default model runs commands from code, which rules on commands cannot judge; add --model gpt-5.5");
    let_it_read(policy);
    allow_own_programs(job.command.front(), policy);
    const std::string folder = home_inside() + "/.codex";
    job.files[folder + "/config.toml"] = settings_for(policy, prepare_review(job, options, policy));
    job.input = read_prompt();
    add_instructions(job, options, policy);
    job.links.push_back({folder + "/AGENTS.md", instructions_file});

    std::vector<std::string>& words = job.command;
    std::optional<AnswerSettings> answer;
    if (job.input) words.emplace_back("exec");
    if (!options.conversation.empty()) words.insert(words.end(), {"resume", options.conversation});
    if (options.model) words.insert(words.end(), {"--model", *options.model});
    if (job.input) {
        answer = answer_settings(name, options, policy, job);
        words.insert(words.end(), {"--json", "--skip-git-repo-check", "--ignore-rules"});
        if (answer->schema) {
            job.files["/run/cordon/schema.json"] = *answer->schema;
            words.insert(words.end(), {"--output-schema", "/run/cordon/schema.json"});
        }
    }
    words.insert(words.end(), options.passed_on.begin(), options.passed_on.end());
    if (job.input) words.emplace_back("-");
    return {std::move(job), std::move(answer)};
}

std::vector<std::string> conversations(const std::string& home) {
    return conversations_in(home, ".codex/sessions/*/*/*/rollout-*.jsonl", id_in_name);
}

}  // namespace cordon::agents::codex
