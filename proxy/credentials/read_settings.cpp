// Reads the tokens from the caller's variables and files.
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"
#include "proxy/credentials/model_settings.hpp"
#include "proxy/credentials/settings.hpp"
#include "proxy/credentials/token_variables.hpp"

namespace cordon::proxy {
namespace {

// The first that is set is used.
constexpr std::array github_tokens{
    TokenVariable{"GH_TOKEN", "Authorization", "Bearer "},
    TokenVariable{"GITHUB_TOKEN", "Authorization", "Bearer "},
};
void set_up_github(const policy::GitHub& github, const Environment& environment, Settings& settings) {
    const std::string_view token = take_first(github_tokens, environment, settings.tokens, settings.github);
    if (!github.enabled) return settings.github.clear();
    if (github.git && !token.empty()) {
        const Secret login = base64(joined({"x-access-token:", token}).reveal());
        settings.git.push_back({settings.github.front().source, "Authorization", joined({"Basic ", login.reveal()})});
    }
    require_tls(settings.services.github_api, sources_of(settings.github), "GITHUB_API_URL");
    require_tls(settings.services.github_server, sources_of(settings.git), "GITHUB_SERVER_URL");

    Variables& agent = settings.agent_variables;
    agent["GITHUB_API_URL"] = policy::local_url(policy::github_port);
    for (const TokenVariable& variable : github_tokens) agent[variable.name] = placeholder;
    const policy::Origin& server = settings.services.github_server.origin;
    if (server.host == "github.com" || policy::is_loopback(server.host)) return;
    agent["GH_HOST"] = server.authority();
    agent["GH_ENTERPRISE_TOKEN"] = placeholder;
}

Secret read_rule_secret(const policy::Policy& policy, const policy::NetworkRule& rule, const Environment& environment) {
    const policy::SecretSource& source = *rule.secret;
    if (source.file.empty()) {
        const auto text = environment.get(source.env);
        if (!text) fail("the rule for {} needs the secret {}, which is not set", rule.host, source.env);
        return Secret(*text);
    }
    const Fd file = open_secret_file(source.file, policy.workspace, O_RDONLY);
    check(file.get(), "cannot open the secret {}", source.file);
    return read_secret(file.get(), longest_secret);
}

void set_up_rules(const policy::Policy& policy, const Environment& environment, Settings& settings) {
    const auto other_routes = screen_for_tokens(settings);
    for (std::size_t place = 0; place < policy.network.size(); ++place) {
        const policy::NetworkRule& rule = policy.network[place];
        if (!rule.secret) continue;
        const policy::SecretSource& source = *rule.secret;
        const std::string& name = source.file.empty() ? source.env : source.file;
        const Secret text = read_rule_secret(policy, rule, environment);
        const std::string_view token = checked_token(name, text.reveal());
        // A rule for a provider's own host may name that provider's key.
        const auto provider = policy::provider_at(rule.host);
        const bool is_providers = provider && is_word_in(policy::secret_variables_of(*provider), name);
        if (const std::string managed = other_routes->find(token); !managed.empty() && !is_providers) {
            fail("the secret for {} holds {}, which only its own route may send", rule.host, managed);
        }
        settings.rules[place] = Secret(token);
        if (source.file.empty()) settings.agent_variables[name] = placeholder;
        settings.tokens.push_back({name, Secret(token)});
    }
}

std::string_view in_either_case(const Environment& environment, std::string_view name) {
    return environment.get(name).value_or(environment.get(lower(name)).value_or(""));
}

void set_up_company_proxy(const Environment& environment, Settings& settings) {
    std::string_view address = trim(in_either_case(environment, "HTTPS_PROXY"));
    if (address.empty()) return;
    if (address.starts_with("http://")) address.remove_prefix(7);
    const std::size_t at = address.rfind('@');
    const auto url =
        contains(address, "://") ? std::nullopt : policy::parse_url("http://" + std::string(address.substr(at + 1)));
    if (!url) fail("HTTPS_PROXY must look like http://[USER:PASSWORD@]HOST:PORT");
    CompanyProxy& proxy = settings.company_proxy;
    proxy.origin = url->origin;
    proxy.exceptions = in_either_case(environment, "NO_PROXY");
    if (at == std::string_view::npos) return;
    const Secret login = percent_decoded(address.substr(0, at));
    if (login.empty()) fail("HTTPS_PROXY's user name or password has a \"%\" that is not an escape; write it as %25");
    settings.tokens.push_back({"HTTPS_PROXY", Secret(login.reveal())});
    proxy.login.push_back({"HTTPS_PROXY", "Proxy-Authorization", joined({"Basic ", base64(login.reveal()).reveal()})});
}

}  // namespace

std::string sources_of(const SecretHeaders& headers) {
    std::vector<std::string> names;
    for (const SecretHeader& header : headers) {
        if (names.empty() || names.back() != header.source) names.push_back(header.source);
    }
    return join(names, ", ");
}

Settings read_settings(const policy::Policy& policy, const Environment& environment) {
    Settings settings{.services = policy::services_of(policy, environment)};
    settings.agent_variables["CORDON_PROXY"] = policy::local_url(policy::mcp_port);
    set_up_models(policy, environment, settings);
    if (policy.phase != policy::Phase::agent) {
        settings.why_no_model = "only the agent may call the model, not the set-up or the check";
        for (ModelAccess& access : settings.models) access = {};
        settings.agent_variables.clear();
    }
    set_up_github(policy.github, environment, settings);
    set_up_rules(policy, environment, settings);
    set_up_company_proxy(environment, settings);
    settings.roots = find_roots(environment);
    return settings;
}

std::unique_ptr<Screen> screen_for_tokens(const Settings& settings) {
    auto screen = std::make_unique<Screen>();
    for (const auto& [source, value] : settings.tokens) screen->add(source, value.reveal());
    return screen;
}

std::string_view checked_token(std::string_view name, std::string_view text) {
    const std::string_view token = trim(without_bom(text));
    const auto is_control = [](char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f; };
    if (token.empty()) fail("{} is blank; give it a value", name);
    if (token.size() > longest_secret) fail("{} is longer than {}", name, human_bytes(longest_secret));
    if (std::ranges::any_of(token, is_control)) fail("{} holds a line break or a control character", name);
    return token;
}

Fd open_secret_file(const std::string& path, const std::string& workspace, int flags) {
    // The checkout is hostile: a link in it must not make cordon send some other file.
    if (const auto inside = path_below(workspace, path))
        return open_beneath(open_file(workspace, O_PATH).get(), std::string(*inside), flags);
    return Fd(::open(path.c_str(), flags | O_CLOEXEC));
}

std::string Settings::model_sources() const {
    std::vector<std::string> names;
    for (const ModelAccess& access : models) {
        if (!access.source.empty() && std::ranges::count(names, access.source) == 0) names.push_back(access.source);
    }
    return join(names, ", ");
}

}  // namespace cordon::proxy
