#include "proxy/credentials/model_settings.hpp"

#include <algorithm>
#include <array>
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "proxy/credentials/minting_settings.hpp"
#include "proxy/credentials/token_variables.hpp"

namespace cordon::proxy {
namespace {

using policy::Provider;

constexpr const char* oauth_beta = "oauth-2025-04-20";
constexpr const char* custom_headers = "ANTHROPIC_CUSTOM_HEADERS";
constexpr TokenVariable cloudflares_token{"CF_AIG_TOKEN", "cf-aig-authorization", "Bearer "};

// In each list, the first that is set is used.
constexpr std::array anthropics_tokens{TokenVariable{"ANTHROPIC_AUTH_TOKEN", "Authorization", "Bearer "},
                                       TokenVariable{"ANTHROPIC_API_KEY", "x-api-key", ""},
                                       TokenVariable{"CLAUDE_CODE_OAUTH_TOKEN", "Authorization", "Bearer "}};
constexpr std::array bedrocks_tokens{TokenVariable{"AWS_BEARER_TOKEN_BEDROCK", "Authorization", "Bearer "}};
constexpr std::array foundrys_tokens{TokenVariable{"ANTHROPIC_FOUNDRY_AUTH_TOKEN", "Authorization", "Bearer "},
                                     TokenVariable{"ANTHROPIC_FOUNDRY_API_KEY", "x-api-key", ""}};
constexpr std::array openais_tokens{TokenVariable{"OPENAI_API_KEY", "Authorization", "Bearer "},
                                    TokenVariable{"CODEX_API_KEY", "Authorization", "Bearer "}};
constexpr std::array geminis_tokens{TokenVariable{"GEMINI_API_KEY", "x-goog-api-key", ""},
                                    TokenVariable{"GOOGLE_API_KEY", "x-goog-api-key", ""}};

struct ProviderVariables {
    std::span<const TokenVariable> tokens;
    const char* placeholder_in;  // where the agent's client looks for a key
    const char* ways;            // to give a credential
};

// In the order of Provider.
constexpr std::array<ProviderVariables, policy::provider_names.size()> provider_variables{{
    {anthropics_tokens, "ANTHROPIC_API_KEY",
     "ANTHROPIC_API_KEY; or CLAUDE_CODE_OAUTH_TOKEN, which `claude setup-token` makes for a subscription; or "
     "ANTHROPIC_FEDERATION_RULE_ID; or ANTHROPIC_AUTH_TOKEN or ANTHROPIC_CUSTOM_HEADERS, with ANTHROPIC_BASE_URL, for "
     "a gateway; or CF_AIG_TOKEN, CF_ACCOUNT_ID and CF_GATEWAY_ID for Cloudflare's; or CLAUDE_CODE_USE_BEDROCK, "
     "_VERTEX or _FOUNDRY for a cloud"},
    {bedrocks_tokens, "AWS_BEARER_TOKEN_BEDROCK",
     "AWS_BEARER_TOKEN_BEDROCK; or AWS_ROLE_ARN; or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, which "
     "`aws configure export-credentials --format env` prints for a profile"},
    {{},
     nullptr,
     "GOOGLE_APPLICATION_CREDENTIALS to the file of a workload identity, a service account or `gcloud auth "
     "application-default login`"},
    {foundrys_tokens, "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY or ANTHROPIC_FOUNDRY_AUTH_TOKEN"},
    {openais_tokens, "OPENAI_API_KEY", "OPENAI_API_KEY, with OPENAI_BASE_URL for a gateway"},
    {geminis_tokens, "GEMINI_API_KEY", "GEMINI_API_KEY"},
}};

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

void take_custom_headers(std::string_view text, std::vector<ManagedToken>& tokens, ModelAccess& access) {
    for (const std::string_view line : split(without_bom(text), '\n')) {
        if (trim(line).empty()) continue;
        const std::size_t colon = line.find(':');
        const std::string_view header = trim(line.substr(0, colon));
        if (colon == std::string_view::npos || !policy::is_plain_name(header)) {
            fail("{} must have one \"Name: value\" on each line", custom_headers);
        }
        const std::string_view value = checked_token(custom_headers, line.substr(colon + 1));
        if (lower(header) == "anthropic-beta") {
            access.betas.emplace_back(value);
            continue;
        }
        const std::string_view last_word = value.substr(value.rfind(' ') + 1);
        if (looks_secret(header, last_word)) {
            tokens.push_back({custom_headers, Secret(last_word.size() < Screen::shortest ? value : last_word)});
        }
        std::erase_if(access.headers, [&](const SecretHeader& other) { return lower(other.name) == lower(header); });
        access.headers.push_back({custom_headers, std::string(header), Secret(value)});
    }
}

std::string find_unserved_provider(const Environment& environment) {
    for (const char* name :
         {"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY"}) {
        if (policy::is_switched_on(environment, name))
            return fmt::format(
                "{} chooses a provider that cordon does not serve, so nothing goes to Anthropic in its place; to use "
                "Anthropic or a gateway, unset it",
                name);
    }
    return "";
}

class AccessReader {
public:
    AccessReader(const policy::Policy& policy, const Environment& environment, Settings& settings,
                 const policy::ModelService& service)
        : policy_(policy),
          environment_(environment),
          settings_(settings),
          agent_(settings.agent_variables),
          service_(service),
          variables_(provider_variables.at(static_cast<std::size_t>(service.provider))) {}

    ModelAccess read() && {
        agent_[service_.variable] = policy::local_url(policy::model_port) + service_.local_prefix;
        if (variables_.placeholder_in != nullptr) agent_[variables_.placeholder_in] = placeholder;
        const bool is_cloud = policy::serves_claude(service_.provider) && service_.provider != Provider::anthropic;
        // Behind a company's gateway, Claude Code sends the gateway's token and none of the cloud's.
        const bool skips_login = is_cloud && policy::is_switched_on(environment_, skip_variable());
        take(skips_login ? std::span(anthropics_tokens).first(1) : variables_.tokens);
        if (!skips_login && access_.headers.empty()) read_other_credentials();
        if (service_.provider == Provider::anthropic) fit_anthropics_client();
        if (is_cloud) point_claude_at_cloud();
        if (policy::serves_claude(service_.provider)) add_claudes_settings();
        // An unknown host in ANTHROPIC_BASE_URL may be the gateway under a name of its own.
        const std::string& host = service_.url.origin.host;
        const bool is_cloudflare = host == "gateway.ai.cloudflare.com" ||
                                   (service_.provider == Provider::anthropic && !policy::provider_at(host));
        if (is_cloudflare && !take({&cloudflares_token, 1}).empty()) agent_[cloudflares_token.name] = placeholder;

        std::vector<std::string> sources{access_.source, sources_of(access_.headers)};
        std::erase(sources, "");
        access_.source = join(sources, ", ");
        require_tls(service_.url, access_.source, service_.variable);
        if (access_.source.empty() && !skips_login)
            access_.lacks = fmt::format("there is no model token. Set {}", variables_.ways);
        if (service_.provider == Provider::openai) add_openais_accounts();
        return std::move(access_);
    }

private:
    std::string_view take(std::span<const TokenVariable> variables) {
        return take_first(variables, environment_, settings_.tokens, access_.headers);
    }

    // "BEDROCK", "MANTLE", "VERTEX" or "FOUNDRY".
    [[nodiscard]] std::string cloud_word() const {
        std::string word(split(service_.local_prefix, '/').at(1));
        std::ranges::transform(word, word.begin(), [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
        return word;
    }
    [[nodiscard]] std::string skip_variable() const { return "CLAUDE_CODE_SKIP_" + cloud_word() + "_AUTH"; }

    void read_other_credentials() {
        if (service_.provider == Provider::bedrock) {
            access_.aws_service = service_.protocol == "bedrock" ? "bedrock" : "bedrock-mantle";
            access_.aws_region = policy::aws_region(environment_);
            if (read_aws_keys()) return;
        }
        access_.minting = read_minting(service_, {environment_, policy_.workspace, settings_.tokens});
        if (access_.minting) access_.source = access_.minting->setting;
        if (!access_.minting) access_.aws_service.clear();
    }

    bool read_aws_keys() {
        const auto key = [&](const char* name) {
            return environment_.get(name) ? Secret(checked_token(name, environment_.get(name).value())) : Secret();
        };
        access_.aws_keys = {key("AWS_ACCESS_KEY_ID"), key("AWS_SECRET_ACCESS_KEY"), key("AWS_SESSION_TOKEN")};
        if (access_.aws_keys.id.empty() != access_.aws_keys.secret.empty())
            fail("Bedrock needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and only one is set");
        if (!access_.aws_keys.id.empty()) access_.source = "AWS_SECRET_ACCESS_KEY";
        return !access_.aws_keys.id.empty();
    }

    // The placeholder goes in the real token's variable.
    void fit_anthropics_client() {
        if (access_.minting) access_.betas.emplace_back(oauth_beta);
        if (access_.headers.empty()) return;
        const std::string& kind = access_.headers.front().source;
        agent_.erase(variables_.placeholder_in);
        agent_[kind] = placeholder;
        if (kind == "CLAUDE_CODE_OAUTH_TOKEN") access_.betas.emplace_back(oauth_beta);
    }

    void point_claude_at_cloud() {
        agent_["CLAUDE_CODE_USE_" + cloud_word()] = agent_[skip_variable()] = "1";
        if (service_.provider == Provider::bedrock) agent_["AWS_REGION"] = policy::aws_region(environment_);
        if (service_.provider == Provider::vertex)
            agent_["ANTHROPIC_VERTEX_PROJECT_ID"] = split(service_.scope, '/').at(2);
    }

    void add_claudes_settings() {
        for (const std::string_view entry : environment_.entries()) {
            const std::string_view name = entry.substr(0, entry.find('='));
            const bool is_region = service_.provider == Provider::vertex &&
                                   (name == "CLOUD_ML_REGION" || name.starts_with("VERTEX_REGION_CLAUDE_"));
            if (name != entry && (is_region || (name.starts_with("ANTHROPIC_") && name.ends_with("_MODEL"))))
                agent_[std::string(name)] = entry.substr(name.size() + 1);
        }
        if (const auto text = environment_.get(custom_headers)) take_custom_headers(*text, settings_.tokens, access_);
    }

    void add_openais_accounts() {
        for (const auto& [name, header] :
             {std::pair{"OPENAI_ORG_ID", "OpenAI-Organization"}, std::pair{"OPENAI_PROJECT_ID", "OpenAI-Project"}}) {
            if (const auto value = environment_.get(name))
                access_.headers.push_back({name, header, Secret(checked_token(name, *value))});
        }
    }

    const policy::Policy& policy_;
    const Environment& environment_;
    Settings& settings_;
    Variables& agent_;
    const policy::ModelService& service_;
    const ProviderVariables& variables_;
    ModelAccess access_;
};

// A token that no route uses must still stay out of the sandbox.
void manage_unused_tokens(const policy::Policy& policy, const Environment& environment,
                          std::vector<ManagedToken>& tokens) {
    std::vector<std::string_view> names{"ACTIONS_ID_TOKEN_REQUEST_TOKEN", cloudflares_token.name};
    for (const TokenVariable& variable : anthropics_tokens) names.emplace_back(variable.name);
    for (const Provider provider : policy.model.providers)
        std::ranges::copy(split(policy::secret_variables_of(provider), ' '), std::back_inserter(names));
    for (const std::string_view name : names) {
        const auto text = environment.get(name);
        if (text && std::ranges::count(tokens, name, &ManagedToken::source) == 0)
            tokens.push_back({std::string(name), Secret(checked_token(name, *text))});
    }
    ModelAccess unused;
    if (const auto text = environment.get(custom_headers);
        text && std::ranges::none_of(policy.model.providers, policy::serves_claude))
        take_custom_headers(*text, tokens, unused);
}

}  // namespace

void set_up_models(const policy::Policy& policy, const Environment& environment, Settings& settings) {
    for (const policy::ModelService& service : settings.services.models)
        settings.models.push_back(AccessReader(policy, environment, settings, service).read());
    manage_unused_tokens(policy, environment, settings.tokens);
    if (std::ranges::any_of(policy.model.providers, policy::serves_claude))
        settings.why_no_model = find_unserved_provider(environment);
}

}  // namespace cordon::proxy
