#include "supervisor/order.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "policy/config/resolve.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/sandboxes/survey.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/state/work_folder.hpp"
#include "supervisor/streams/runner_filter.hpp"

namespace cordon::supervisor {
namespace {

void require_model_route(const proxy::Settings& settings) {
    if (!settings.other_provider.empty()) throw Error(settings.other_provider);
    if (!settings.model.empty()) return;
    fail(
        "there is no model token. Set ANTHROPIC_API_KEY; or CLAUDE_CODE_OAUTH_TOKEN, which "
        "`claude setup-token` makes for a subscription; or ANTHROPIC_AUTH_TOKEN or ANTHROPIC_CUSTOM_HEADERS, "
        "with ANTHROPIC_BASE_URL, for a gateway; or CF_AIG_TOKEN, CF_ACCOUNT_ID and CF_GATEWAY_ID for "
        "Cloudflare's");
}

void refuse_leaks(const Screen& tokens, const policy::Policy& policy, const Job& job, const Environment& environment) {
    const auto refuse = [&](std::string_view text, std::string_view place) {
        const std::string name = tokens.find(text);
        if (!name.empty())
            fail(
                "{} holds the token in {}, which the agent must not get; take it out, since the proxy adds it to "
                "requests",
                place, name);
    };
    for (const std::string& argument : job.command) refuse(argument, "the command");
    for (const auto& [name, value] : policy.env)
        refuse(value ? std::string_view(*value) : environment.get(name).value_or(""), "--env " + name);
    for (const auto& [path, text] : job.files) refuse(text, "a file for the agent");
    if (job.input) refuse(*job.input, "the prompt");
}

std::variant<sandbox::SandboxPlan, Ending> draft_plan(const sandbox::PlanRequest& request) {
    try {
        return sandbox::plan_sandbox(request);
    } catch (const sandbox::CommandError& error) {
        const char* word = error.status == exit_status::not_found ? outcome::not_found : outcome::cannot_run;
        return Ending{word, error.status, error.what()};
    } catch (const std::exception& error) {
        return Ending::error(error.what());
    }
}

// The command or the policy may contain one of the caller's secrets, which must not reach the audit.
void mask_start_record(RunOrder& order) {
    std::vector<std::string> texts = order.start.command;
    texts.push_back(order.start.policy_json);
    const auto screen = order.secrets.screen();
    if (std::ranges::all_of(texts, [&](const std::string& text) { return screen->find(text).empty(); })) return;
    KnownSecrets secrets = order.secrets.copy();
    const HeadLookUp look_up(secrets, order.policy.workspace, order.search_path);
    order.start.command = secrets.masked(std::move(texts));
    order.start.policy_json = std::move(order.start.command.back());
    order.start.command.pop_back();
}

RunOrder draft_order(const policy::Policy& policy, const Job& job, const proxy::Settings& proxy_settings) {
    const auto environment = Environment::of_process();
    const sandbox::Caller& caller = sandbox::the_caller();
    if (job.needs_model) require_model_route(proxy_settings);
    refuse_leaks(*proxy::screen_for_tokens(proxy_settings), policy, job, environment);

    RunOrder order{.policy = policy,
                   .input = job.input,
                   .has_result = job.has_result,
                   .git = workspace::git_environment(environment, caller.home),
                   .search_path = sandbox::path_to_trusted_git(environment, policy.workspace),
                   .state_folder = state_folder(environment),
                   .work_area = work_area(environment),
                   .under_runner = is_under_runner(environment),
                   .secrets = collect_secrets(proxy_settings.tokens, environment, policy.env)};
    order.start = {job.command, policy::to_json(policy), proxy::sources_of(proxy_settings.model),
                   proxy::sources_of(proxy_settings.github), order.secrets.held_by_agent};
    mask_start_record(order);

    Variables variables = proxy_settings.agent_variables;
    variables.insert(job.variables.begin(), job.variables.end());
    order.draft = draft_plan({policy, caller, environment, job.command, variables, job.files, job.links});
    return order;
}

}  // namespace

RunOrder prepare_run(const policy::Policy& policy, const Job& job, RunSettings settings) {
    const proxy::Settings proxy_settings = proxy::read_settings(policy, Environment::of_process());
    RunOrder order = draft_order(policy, job, proxy_settings);
    order.proxy = start_proxy(policy, proxy_settings, order.secrets, settings.command_line, settings.own_variables);
    order.settings = std::move(settings);
    return order;
}

sandbox::SandboxPlan preview(const policy::Policy& policy, const Job& job) {
    RunOrder order = draft_order(policy, job, proxy::read_settings(policy, Environment::of_process()));
    if (const auto* failure = std::get_if<Ending>(&order.draft))
        throw sandbox::CommandError(failure->exit, failure->message);
    const HeadLookUp look_up(order.secrets, policy.workspace, order.search_path);
    auto& draft = std::get<sandbox::SandboxPlan>(order.draft);
    sandbox::hide_from_agent(draft, {order.state_folder, order.work_area});
    return survey_and_finish(std::move(draft),
                             {policy, order.git, order.secrets, order.state_folder, order.search_path})
        .plan;
}

}  // namespace cordon::supervisor
