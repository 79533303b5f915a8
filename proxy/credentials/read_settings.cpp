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
#include "proxy/credentials/settings.hpp"

namespace cordon::proxy {
namespace {

constexpr std::string_view oauth_beta = "oauth-2025-04-20";

struct TokenVariable {
    const char* name;
    const char* header;
    const char* prefix;
};

constexpr TokenVariable gateway_token{"CF_AIG_TOKEN", "cf-aig-authorization", "Bearer "};
// In each list, the first that is set is used.
constexpr std::array provider_tokens{
    TokenVariable{"ANTHROPIC_AUTH_TOKEN", "Authorization", "Bearer "},
    TokenVariable{"ANTHROPIC_API_KEY", "x-api-key", ""},
    TokenVariable{"CLAUDE_CODE_OAUTH_TOKEN", "Authorization", "Bearer "},
};
constexpr std::array github_tokens{
    TokenVariable{"GH_TOKEN", "Authorization", "Bearer "},
    TokenVariable{"GITHUB_TOKEN", "Authorization", "Bearer "},
};
constexpr const char* custom_headers = "ANTHROPIC_CUSTOM_HEADERS";

// Adds a header for the first variable that is set, and returns its token. All that are set go into `tokens`, so that
// the unused ones are screened too.
std::string_view take_first(std::span<const TokenVariable> variables, const Environment& environment,
                            std::vector<ManagedToken>& tokens, SecretHeaders& headers) {
    std::string_view first;
    for (const TokenVariable& variable : variables) {
        const auto text = environment.get(variable.name);
        if (!text) continue;
        const std::string_view token = checked_token(variable.name, *text);
        tokens.push_back({variable.name, Secret(token)});
        if (!first.empty()) continue;
        first = token;
        headers.push_back({variable.name, variable.header, joined({variable.prefix, token})});
    }
    return first;
}

// A gateway's headers also carry plain labels, such as a team's name, which must not be masked in replies.
bool looks_secret(std::string_view header, std::string_view word) {
    const std::string name = lower(header);
    const auto parts = split(name, '-');
    // A hint must be a whole part of the name or lie in its last part, or x-portkey-provider would match "key".
    const auto in_name = [&](std::string_view hint) {
        return contains(parts.back(), hint) || std::ranges::count(parts, hint) > 0;
    };
    if (std::ranges::any_of(std::array{"auth", "key", "token", "secret", "pass", "cookie", "cred", "sig"}, in_name)) {
        return true;
    }
    return word.size() >= 32 || (word.size() >= 16 && word.find_first_of("0123456789") != std::string_view::npos);
}

void take_custom_headers(std::string_view text, Settings& settings) {
    for (const std::string_view line : split(without_bom(text), '\n')) {
        if (trim(line).empty()) continue;
        const std::size_t colon = line.find(':');
        const std::string_view header = trim(line.substr(0, colon));
        if (colon == std::string_view::npos || !policy::is_plain_name(header)) {
            fail("{} must have one \"Name: value\" on each line", custom_headers);
        }
        const std::string_view value = checked_token(custom_headers, line.substr(colon + 1));
        if (lower(header) == "anthropic-beta") {
            settings.model_betas.emplace_back(value);
            continue;
        }
        const std::string_view last_word = value.substr(value.rfind(' ') + 1);
        if (looks_secret(header, last_word)) {
            settings.tokens.push_back(
                {custom_headers, Secret(last_word.size() < Screen::shortest ? value : last_word)});
        }
        std::erase_if(settings.model, [&](const SecretHeader& other) { return lower(other.name) == lower(header); });
        settings.model.push_back({custom_headers, std::string(header), Secret(value)});
    }
}

void require_tls(const policy::Url& url, const SecretHeaders& headers, std::string_view variable) {
    if (headers.empty() || url.origin.tls || policy::is_loopback(url.origin.host)) return;
    fail("{} would send {} in the clear to {}; use https", variable, sources_of(headers), url.origin.host);
}

std::string find_other_provider(const Environment& environment) {
    for (const char* provider :
         {"BEDROCK", "MANTLE", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"}) {
        const std::string name = fmt::format("CLAUDE_CODE_USE_{}", provider);
        const std::string value = lower(trim(environment.get(name).value_or("")));
        if (value.empty() || value == "0" || value == "false" || value == "no" || value == "off") continue;
        return name +
               " chooses a provider that cordon does not serve, so nothing goes to Anthropic in its place; to use "
               "Anthropic or a gateway, unset it";
    }
    return "";
}

void set_up_model(const Environment& environment, Settings& settings) {
    Variables& agent = settings.agent_variables;
    agent["ANTHROPIC_BASE_URL"] = policy::local_url(policy::model_port);
    take_first(provider_tokens, environment, settings.tokens, settings.model);
    // The placeholder goes in the real token's variable. One is always set, or the client would send no request.
    const std::string kind = settings.model.empty() ? "ANTHROPIC_API_KEY" : settings.model.front().source;
    agent[kind] = placeholder;
    if (kind == "CLAUDE_CODE_OAUTH_TOKEN") settings.model_betas.emplace_back(oauth_beta);
    if (!take_first({&gateway_token, 1}, environment, settings.tokens, settings.model).empty()) {
        agent[gateway_token.name] = placeholder;
    }
    if (const auto text = environment.get(custom_headers)) take_custom_headers(*text, settings);
    require_tls(settings.services.model, settings.model, "ANTHROPIC_BASE_URL");
    settings.why_no_model = find_other_provider(environment);
    if (!settings.why_no_model.empty()) settings.model.clear();
}

void set_up_github(const policy::GitHub& github, const Environment& environment, Settings& settings) {
    const std::string_view token = take_first(github_tokens, environment, settings.tokens, settings.github);
    if (!github.enabled) return settings.github.clear();
    if (github.git && !token.empty()) {
        const Secret login = base64(joined({"x-access-token:", token}).reveal());
        settings.git.push_back({settings.github.front().source, "Authorization", joined({"Basic ", login.reveal()})});
    }
    require_tls(settings.services.github_api, settings.github, "GITHUB_API_URL");
    require_tls(settings.services.github_server, settings.git, "GITHUB_SERVER_URL");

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
        if (const std::string managed = other_routes->find(token); !managed.empty()) {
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
    set_up_model(environment, settings);
    if (policy.phase != policy::Phase::agent) {
        settings.why_no_model = "only the agent may call the model, not the set-up or the check";
        settings.model.clear();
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

}  // namespace cordon::proxy
