#include "agents/launching.hpp"

#include <unistd.h>
#include <algorithm>
#include "agents/briefing.hpp"
#include "agents/inputs.hpp"
#include "agents/review.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/routes.hpp"
#include "policy/rules/tools.hpp"
#include "sandbox/plan/agent_environment.hpp"

namespace cordon::agents {

std::string agents_program(const AgentOptions& options, const std::string& name, std::string_view package) {
    if (options.program || find_program(name, sandbox::search_path_of(Environment::of_process())))
        return options.program.value_or(name);
    throw sandbox::CommandError(
        supervisor::exit_status::not_found,
        fmt::format("{0} is not on the PATH; run npm install -g {1}, or give --{0} PATH", name, package));
}

std::string home_inside() {
    return sandbox::trace(sandbox::the_caller().home).real;
}

AnswerSettings answer_settings(const char* agent, const AgentOptions& options, const policy::Policy& policy,
                               supervisor::Job& job) {
    AnswerSettings answer{.agent = agent, .on_terminal = ::isatty(STDOUT_FILENO) != 0};
    if (options.schema) answer.schema = read_schema(*options.schema, policy);
    job.has_result = options.schema.has_value();
    return answer;
}

std::vector<McpServer> prepare_review(supervisor::Job& job, const AgentOptions& options, const policy::Policy& policy,
                                      bool undo_variables) {
    std::vector<McpServer> servers;
    if (policy.github.enabled) servers.push_back({"github", policy::local_url(policy::mcp_port) + "/mcp"});
    // Fix mode has a shell for git.
    const auto is_allowed = [&](std::string_view tool) { return policy::judge_tool(policy, tool).allowed; };
    const bool with_git = policy.mode == policy::Mode::review && std::ranges::any_of(policy::git_tools, is_allowed) &&
                          can_read_history(policy);
    if (with_git) servers.push_back({"git", "", git_tools_command()});
    const StarterOrder order{change_to_review(options, policy), undo_variables, options.quiet};
    if (order.change || undo_variables || with_git) add_starter(job, order);
    return servers;
}

void add_instructions(supervisor::Job& job, const AgentOptions& options, const policy::Policy& policy,
                      std::vector<std::string> more) {
    if (const auto& path = options.instructions) more.insert(more.begin(), read_text(*path, policy, longest_prompt));
    more.push_back(briefing_for(policy));
    job.files[instructions_file] = join(more, "\n\n");
}

}  // namespace cordon::agents
