#include "cli/launch.hpp"

#include <unistd.h>
#include <algorithm>
#include "base/error.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/actions_runner.hpp"
#include "cli/carry_on.hpp"
#include "cli/load_policy.hpp"
#include "cli/prompt.hpp"
#include "cli/show_patch.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/tool_rules.hpp"
#include "sandbox/linux/obstacles.hpp"
#include "supervisor/run.hpp"

namespace cordon::cli {
namespace {

struct SupervisorOrder {
    supervisor::RunOrder run;
    std::optional<agents::AnswerSettings> answer;
    bool quiet = false;
    Fd caller;  // under --sudo
};

Variables own_variables(const Environment& environment, bool under_sudo) {
    Variables variables = sandbox::variables_of(sandbox::the_caller());
    variables.merge(sandbox::variables_of_this_place());
    if (environment.get("NO_COLOR")) variables["NO_COLOR"] = "1";
    // The program may need this to find its libraries again. Under --sudo it is the caller's, which root must not obey.
    if (const auto path = environment.get("LD_LIBRARY_PATH"); path && !under_sudo) variables["LD_LIBRARY_PATH"] = *path;
    return variables;
}

// A person at the terminal can stop a run. Some CI systems have a terminal too, but nobody at it.
void lift_default_time_limit(policy::Limits& limits) {
    const bool is_watched =
        ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0 && !Environment::of_process().get("CI");
    if (is_watched && !limits.time_was_chosen) limits.time = policy::no_time_limit;
}

// This process has the tokens in its memory, so it execs a fresh copy of cordon to be the supervisor.
[[noreturn]] void become_supervisor(const policy::Policy& policy, agents::Launch launch, const RunArguments& arguments,
                                    policy::Reach reach, Continuation earlier) {
    const auto environment = Environment::of_process();
    if (environment.get("GITHUB_ACTIONS") == "true") stop_workflow_commands();
    sandbox::refuse_useless_sudo(sandbox::the_caller());
    supervisor::RunSettings settings{.out = arguments.out,
                                     .apply = !arguments.no_apply,
                                     .fail_on_deny = arguments.fail_on_deny,
                                     .apply_options = options_for_apply(arguments.policy),
                                     .command_line = arguments.command_line,
                                     .own_variables = own_variables(environment, arguments.caller != nullptr),
                                     .quiet = arguments.quiet,
                                     .reach = std::move(reach),
                                     .earlier = std::move(earlier.run)};
    settings.trace_files = arguments.trace_files;
    if (launch.answer) launch.answer->quiet = arguments.quiet;
    const SupervisorOrder order{supervisor::prepare_run(policy, launch.job, std::move(settings)), launch.answer,
                                arguments.quiet,
                                arguments.caller != nullptr ? duplicate(arguments.caller->fd()) : Fd()};
    sandbox::reap_finished_children();
    restart_as({supervisor_role, arguments.command_line, order.run.settings.own_variables}, order);
}

// Other agents do have a tool named "bash", but no launcher's does, and a rule on it would limit nothing.
void refuse_miscased_tools(const policy::Policy& policy) {
    for (const std::string& text : policy.tools) {
        const policy::ToolRule rule = policy::ToolRule::read(text);
        if (rule.refuses || policy::known_tool(rule.tool).is_alias) continue;
        for (const std::string& known : policy::default_tools(policy::Mode::fix)) {
            const std::string meant = known + text.substr(rule.tool.size());
            if (lower(known) == lower(rule.tool) && std::ranges::count(policy.tools, meant) == 0)
                fail("this agent has no tool {}; write {}", rule.tool, meant);
        }
    }
}

}  // namespace

int run(const RunArguments& arguments, const std::vector<std::string>& command) {
    if (command.empty()) fail("name a command, as in: cordon run -- git log");
    policy::Policy policy = load_policy(arguments.policy);
    lift_default_time_limit(policy.limits);
    agents::Launch launch{.job = {.command = command}};
    agents::prepare_for_every_agent(launch.job);
    become_supervisor(policy, std::move(launch), arguments, policy::reach_of(policy),
                      find_continuation(arguments, policy));
}

int run_agent(std::string_view name, const RunArguments& arguments, const AgentArguments& agent) {
    const agents::Agent& chosen = agents::agent_named(name);
    PolicyArguments own = arguments.policy;
    own.options.launchers_provider = chosen.provider;
    policy::Policy policy = load_policy(own);
    refuse_miscased_tools(policy);
    agents::AgentOptions options = agent.options;
    Continuation earlier =
        find_continuation(arguments, policy, &chosen, chosen.continues_with_dash_c ? &options.passed_on : nullptr);
    options.conversation = earlier.conversation;
    options.quiet = arguments.quiet;
    const policy::Reach reach = policy::reach_of(policy);
    const auto prompt = [&] {
        const auto asked = read_prompt(agent, policy, options.conversation.empty() ? "" : "Carry on.");
        if (!asked) lift_default_time_limit(policy.limits);
        const std::string news = asked && earlier.run ? news_since(*earlier.run) : "";
        return news.empty() ? asked : news + "\n\n" + *asked;
    };
    agents::Launch launch = chosen.launch(options, prompt, policy);
    // An agent finds its conversations by the folder that they were in.
    if (!options.conversation.empty() && sandbox::is_folder(earlier.run->kept.folder))
        launch.job.folder = earlier.run->kept.folder;
    become_supervisor(policy, std::move(launch), arguments, reach, std::move(earlier));
}

int supervisor_main(ReceivedOrder received) {
    auto order = received.decode<SupervisorOrder>();
    const supervisor::ChannelToCaller caller(std::move(order.caller));
    supervisor::RunHooks hooks{.confirm = confirm_patch, .caller = caller.fd() >= 0 ? &caller : nullptr};
    if (const auto& answer = order.answer) {
        hooks.output_reader = [&](const supervisor::AgentOutput& output) {
            return agents::agent_named(answer->agent).read_answer(output, *answer);
        };
    }
    const supervisor::RunReport report = supervisor::run(std::move(order.run), hooks);

    if (report.ended_mid_line && !(order.quiet && report.notes.empty())) write_to_standard_error("\n");
    for (const std::string& note : report.notes) say(note);
    if (!order.quiet) write_to_standard_error(report.summary);
    return report.exit;
}

}  // namespace cordon::cli
