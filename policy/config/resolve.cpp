#include "policy/config/resolve.hpp"

#include <algorithm>
#include "base/text.hpp"
#include "policy/config/conflicts.hpp"
#include "policy/config/draft.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/providers.hpp"

namespace cordon::policy {
namespace {

// Claude Code's own option takes a list with commas, so people paste one.
std::vector<std::string> single_tools(const std::vector<std::string>& lists) {
    std::vector<std::string> tools;
    for (const std::string& list : lists) {
        tools.emplace_back();
        int depth = 0;
        for (const char letter : list) {
            depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
            if (letter == ',' && depth == 0) {
                tools.emplace_back();
            } else if (letter != ' ' || !tools.back().empty()) {
                tools.back() += letter;
            }
        }
    }
    return tools;
}

// Calls `action()`, and names the option or variable in any Error that it throws.
template <typename Function>
auto blaming(std::string_view source, Function action) {
    try {
        return action();
    } catch (const Error& error) {
        fail("{}: {}", source, error.what());
    }
}

Mode choose_mode(const Options& options, const std::optional<Setting>& file) {
    const Setting* written = file ? file->find("mode") : nullptr;
    const Mode mode = written ? written->read_with(parse_mode) : Mode::review;
    return options.mode ? blaming("--mode", [&] { return parse_mode(*options.mode); }) : mode;
}

void add_options(const Options& options, Draft& draft) {
    const auto add = [&](std::string_view option, const std::vector<std::string>& values, auto method) {
        for (const std::string& value : values) blaming(option, [&] { (draft.*method)(value); });
    };
    add("--allow-tool", single_tools(options.allow_tool), &Draft::add_tool);
    add("--allow-program", options.allow_program, &Draft::add_program);
    add("--allow-host", options.allow_host, &Draft::add_hosts);
    add("--setup-host", options.setup_host, &Draft::add_setup_hosts);
    add("--forward", options.forward, &Draft::add_forward);
    add("--publish", options.publish, &Draft::add_publish);
    add("--read", options.read, &Draft::add_read);
    add("--scratch", options.scratch, &Draft::add_scratch);
    add("--env", options.env, &Draft::add_variable);
    add("--hide", options.hide, &Draft::add_hide);
    add("--protect", options.protect, &Draft::add_protect);
    Policy& policy = draft.policy;
    if (options.timeout) policy.limits.time = blaming("--timeout", [&] { return parse_duration(*options.timeout); });
    policy.limits.time_was_chosen |= options.timeout.has_value();
    if (options.memory) policy.limits.memory = blaming("--memory", [&] { return parse_size(*options.memory); });
    if (options.budget) policy.model.budget_usd = blaming("--budget", [&] { return parse_dollars(*options.budget); });
    const auto replace = [&](std::string_view option, const std::optional<std::string>& text, ShellCommand& command) {
        if (text)
            command = {text->empty() ? "" : blaming(option, [&] { return parse_command(*text); }), options.folder};
    };
    replace("--setup", options.setup, policy.setup.command);
    replace("--check", options.check, policy.check);
    for (const std::string& key : options.setup_key)
        policy.setup.key.push_back(blaming("--setup-key", [&] { return parse_key_pattern(key); }));
    if (!policy.setup.command && !(options.setup_host.empty() && options.setup_key.empty()))
        fail("--setup-host and --setup-key need a set-up; add --setup COMMAND");
    if (options.check && policy.check && policy.mode != Mode::fix)
        fail("--check tests a patch, and review mode makes none; add --mode fix");
}

void choose_providers(const Options& options, const Environment& environment, Draft& draft) {
    std::vector<Provider> named;
    for (const std::string& name : options.provider)
        named.push_back(blaming("--provider", [&] { return parse_provider(name); }));
    std::vector<Provider>& providers = draft.policy.model.providers;
    if (const auto own = options.launchers_provider) {
        const auto fits = [&](Provider provider) {
            return serves_claude(*own) ? serves_claude(provider) : provider == *own;
        };
        if (named.size() > 1 || !std::ranges::all_of(named, fits))
            fail("--provider: this agent takes one provider, of those that serve its model; for others use cordon run");
        // Claude Code's own variables win over the policy file, so that a prompt never goes where the caller does not
        // expect.
        std::erase_if(providers, [&](Provider provider) {
            return !fits(provider) || !named.empty() || provider_of_claude(environment) != Provider::anthropic;
        });
        if (!serves_claude(*own)) providers = {*own};
        providers.resize(std::min<std::size_t>(providers.size(), 1));
    }
    providers.insert(providers.end(), named.begin(), named.end());
    if (providers.empty()) providers = {provider_of_claude(environment)};
    std::ranges::sort(providers);
    providers.erase(std::unique(providers.begin(), providers.end()), providers.end());

    for (const Provider provider : providers) {
        if (const auto file = environment.get(secret_files_of(provider)))
            draft.claim_secret_file(file->starts_with('/')
                                        ? std::string(*file)
                                        : fmt::format("{}/{}", options.folder.empty() ? "." : options.folder, *file));
    }
}

std::optional<Url> url_in_variable(const Environment& environment, std::string_view name) {
    const auto text = environment.get(name);
    if (!text) return std::nullopt;
    auto url = parse_url(trim(*text));
    if (!url) fail("{} must be an http or https URL with no user name or password in it", name);
    while (url->target.ends_with('/')) url->target.pop_back();
    return url;
}

// If only one of the two URLs is set, the other is derived from it, so an Enterprise token never goes to github.com.
void locate_github(GitHub& github, const Environment& environment) {
    auto api = url_in_variable(environment, "GITHUB_API_URL");
    auto server = url_in_variable(environment, "GITHUB_SERVER_URL");
    if (!api && !server) return;
    if (!server) {
        server = Url{api->origin, ""};
        if (api->target.empty() && api->origin.host.starts_with("api.")) server->origin.host.erase(0, 4);
    } else if (!api) {
        const std::string& host = server->origin.host;
        const bool hosted = host == "github.com" || host.ends_with(".ghe.com");
        api = hosted ? Url{{"api." + host}, ""} : Url{server->origin, server->target + "/api/v3"};
    }
    github.api_url = api->origin.url() + api->target;
    github.server_url = server->origin.url() + server->target;
}

// Returns "owner/name" for a remote written as "scheme://[user@]host[:port]/path" or "[user@]host:path".
// Returns nothing if the remote is not on this run's GitHub server.
std::optional<std::string> repository_at(std::string_view remote, const GitHub& github) {
    const std::size_t scheme = remote.find("://");
    if (scheme != std::string_view::npos) remote.remove_prefix(scheme + 3);
    const std::size_t path_start = remote.find(scheme == std::string_view::npos ? ':' : '/');
    if (path_start == std::string_view::npos) return std::nullopt;
    std::string_view authority = remote.substr(0, path_start);
    authority.remove_prefix(authority.rfind('@') + 1);
    const auto host = normal_host(authority.substr(0, authority.find(':')));
    const std::string server = parse_url(github.server_url).value().origin.host;
    // A server on loopback stands in for github.com. An Enterprise server does not: its repositories are different.
    const bool serves_public = server == "github.com" || is_loopback(server);
    if (host != server && !(serves_public && (host == "github.com" || host == "ssh.github.com"))) return std::nullopt;
    std::string_view path = remote.substr(path_start + 1);
    if (path.starts_with('/')) path.remove_prefix(1);
    if (path.ends_with('/')) path.remove_suffix(1);
    if (path.ends_with(".git")) path.remove_suffix(4);
    try {
        return parse_repository(path);
    } catch (const Error&) {
        return std::nullopt;
    }
}

void add_own_repository(GitHub& github, const Sources& sources, const Environment& environment) {
    std::optional<std::string> own;
    if (const auto named = environment.get("GITHUB_REPOSITORY")) {
        own = blaming("GITHUB_REPOSITORY", [&] { return parse_repository(trim(*named)); });
    } else if (sources.origin_url) {
        own = repository_at(*sources.origin_url, github);
    }
    if (!own) return;
    github.own_repository = *own;
    github.repos.insert(github.repos.begin(), *own);
}

}  // namespace

Policy resolve(const Sources& sources, const Environment& environment) {
    std::optional<Setting> file;
    if (sources.file) file = Setting::parse(sources.file->text, sources.file->path);
    Draft draft(choose_mode(sources.options, file), {sources.workspace, environment.get_or("HOME", "")});
    if (file) add_policy_file(*file, draft);
    choose_providers(sources.options, environment, draft);
    add_options(sources.options, draft);
    if (draft.policy.github.enabled) {
        locate_github(draft.policy.github, environment);
        add_own_repository(draft.policy.github, sources, environment);
    }
    Policy policy = std::move(draft).finish(sources.file ? sources.file->path : "");
    policy.home = environment.get_or("HOME", "");
    policy.folder = sources.options.folder;
    refuse_network_conflicts(policy, environment);
    return policy;
}

}  // namespace cordon::policy
