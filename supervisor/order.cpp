#include "supervisor/order.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/config/resolve.hpp"
#include "policy/rules/secret_variables.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/sandboxes/survey.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/state/work_folder.hpp"
#include "supervisor/streams/runner_filter.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::supervisor {
namespace {

void require_model_route(const proxy::Settings& settings) {
    if (!settings.why_no_model.empty()) throw Error(settings.why_no_model);
    for (const proxy::ModelAccess& access : settings.models) {
        if (!access.lacks.empty()) throw Error(access.lacks);
    }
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
    refuse(policy.setup.command.text, "the set-up's command");
    refuse(policy.check.text, "the check's command");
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

StepOrder order_step(const policy::Policy& policy, const policy::ShellCommand& command,
                     const Environment& environment) {
    const proxy::Settings settings = proxy::read_settings(policy, environment);
    StepOrder step{
        policy,
        sandbox::plan_sandbox(
            {policy, sandbox::the_caller(), environment, {"bash", "-c", command.text}, settings.agent_variables}),
        ProxyRecipe::from(policy, settings)};
    step.draft.folder = workspace::child_of(policy.workspace, command.folder);
    return step;
}

// In a CI job, origin may be a fork, whose default branch is a stranger's.
std::string default_tip_in(const Environment& environment) {
    if (const auto named = environment.get("CORDON_DEFAULT_BRANCH")) return std::string(*named);
    if (environment.get("GITHUB_ACTIONS") || environment.get("CI_MERGE_REQUEST_ID")) return "none";
    const auto gitlabs = environment.get("CI_DEFAULT_BRANCH");
    return gitlabs ? "refs/remotes/origin/" + std::string(*gitlabs) : "";
}

SetupOrder order_setup(const policy::Policy& run, const Environment& environment) {
    const policy::Policy policy = policy_for(policy::Phase::setup, run);
    SetupOrder order{.first = order_step(policy, run.setup.command, environment),
                     .cache_folder = sandbox::trace(setup_cache_folder(environment)).real,
                     .default_tip = default_tip_in(environment)};
    const policy::Policy after_patch = run.setup.secrets_after_patch ? policy : without_rule_secrets(policy);
    order.after_patch = {after_patch, order.first.draft,
                         ProxyRecipe::from(after_patch, proxy::read_settings(after_patch, environment))};
    return order;
}

// The agent's proxy does not send the set-up's secrets, but must know them to keep them from the agent.
proxy::Settings settings_for_agent(const policy::Policy& policy) {
    const auto environment = Environment::of_process();
    proxy::Settings settings = proxy::read_settings(policy, environment);
    if (!policy.setup.command) return settings;
    for (proxy::ManagedToken& token :
         proxy::read_settings(policy_for(policy::Phase::setup, policy), environment).tokens) {
        if (std::ranges::count(settings.tokens, token.source, &proxy::ManagedToken::source) == 0)
            settings.tokens.push_back(std::move(token));
    }
    return settings;
}

// A program that the set-up or an earlier run leaves is not on the host, so a shell looks for it in the sandbox.
std::vector<std::string> command_for(const Job& job, bool has_layers) {
    std::vector<std::string> command = job.command;
    if (has_layers && !command.empty() && contains(command.front(), "/") &&
        ::access(command.front().c_str(), F_OK) != 0)
        command.insert(command.begin(), {"bash", "-c", R"(exec "$@")", "cordon"});
    return command;
}

// The caller's own settings for the agent can hold any of the caller's secrets.
std::map<std::string, std::string> without_secrets(std::map<std::string, std::string> files,
                                                   const KnownSecrets& secrets) {
    const auto screen = secrets.has_unmanaged_secrets ? secrets.screen(KnownSecrets::Which::kept_from_agent) : nullptr;
    for (auto& [path, text] : files) {
        if (screen && path.ends_with(".json")) text = screen->masked(text);
    }
    return files;
}

std::vector<std::string> names_of_harmless_variables(const Environment& environment, const proxy::Settings& settings) {
    std::vector<std::string> names;
    for (const std::string_view entry : environment.entries()) {
        const std::string name(entry.substr(0, entry.find('=')));
        const bool is_token = std::ranges::count(settings.tokens, name, &proxy::ManagedToken::source) > 0;
        if (name != entry && !is_token && policy::secrets_in_variable(name, entry.substr(name.size() + 1)).empty())
            names.push_back(name);
    }
    return names;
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
    order.start = {job.command, policy::to_json(policy), proxy_settings.model_sources(),
                   proxy::sources_of(proxy_settings.github), order.secrets.held_by_agent};
    mask_start_record(order);
    return order;
}

// A plan that cannot be made ends the run later, when there is a log to say so in.
std::variant<sandbox::SandboxPlan, Ending> draft_plan(const RunOrder& order, const Job& job,
                                                      const proxy::Settings& proxy_settings) try {
    Variables variables = proxy_settings.agent_variables;
    variables.insert(job.variables.begin(), job.variables.end());
    const auto command = command_for(job, order.settings.earlier || order.policy.setup.command);
    sandbox::SandboxPlan plan =
        sandbox::plan_sandbox({order.policy, sandbox::the_caller(), Environment::of_process(), command, variables,
                               without_secrets(job.files, order.secrets), job.links, job.starter});
    if (!job.folder.empty()) plan.folder = job.folder;
    return plan;
} catch (const sandbox::CommandError& error) {
    const char* word = error.status == exit_status::not_found ? outcome::not_found : outcome::cannot_run;
    return Ending{word, error.status, error.what()};
} catch (const std::exception& error) {
    return Ending::error(error.what());
}

}  // namespace

RunOrder prepare_run(const policy::Policy& policy, const Job& job, RunSettings settings) {
    const auto environment = Environment::of_process();
    const proxy::Settings proxy_settings = settings_for_agent(policy);
    RunOrder order = draft_order(policy, job, proxy_settings);
    order.is_agent = job.needs_model;
    order.advice = job.advice;
    order.callers_variables = names_of_harmless_variables(environment, proxy_settings);
    if (settings.earlier) order.start.continues = settings.earlier->kept.id;
    if (policy.setup.command) order.setup = std::make_unique<SetupOrder>(order_setup(policy, environment));
    if (policy.check)
        order.check = std::make_unique<StepOrder>(
            order_step(policy_for(policy::Phase::check, policy), policy.check, environment));
    order.proxy = start_proxy(policy, ProxyRecipe::from(policy, proxy_settings), order.secrets, settings.command_line,
                              settings.own_variables);
    order.settings = std::move(settings);
    // This comes last, so that the proxy gets ready meanwhile.
    order.draft = draft_plan(order, job, proxy_settings);
    return order;
}

sandbox::SandboxPlan preview(const policy::Policy& policy, const Job& job) {
    const proxy::Settings proxy_settings = settings_for_agent(policy);
    RunOrder order = draft_order(policy, job, proxy_settings);
    order.draft = draft_plan(order, job, proxy_settings);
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
