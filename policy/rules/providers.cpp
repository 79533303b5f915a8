#include "policy/rules/providers.hpp"

#include <algorithm>
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

struct KnownHosts {
    Provider provider;
    std::string_view patterns;
};

constexpr std::array known_model_hosts{
    KnownHosts{Provider::anthropic, "api.anthropic.com gateway.ai.cloudflare.com"},
    KnownHosts{Provider::bedrock, "bedrock-runtime*.amazonaws.com bedrock-mantle.*.api.aws"},
    KnownHosts{Provider::vertex, "*aiplatform.googleapis.com aiplatform.*.rep.googleapis.com"},
    KnownHosts{Provider::foundry, "*.services.ai.azure.com"},
    KnownHosts{Provider::openai,
               "api.openai.com *.api.openai.com *.openai.azure.com api.x.ai api.groq.com api.mistral.ai "
               "api.deepseek.com api.together.xyz api.fireworks.ai *.githubcopilot.com"},
    KnownHosts{Provider::gemini, "generativelanguage.googleapis.com"},
};

// Returns the first of the variables that is set. It must be fit for a host name or a path.
std::string plain_setting(const Environment& environment, std::string_view names, std::string_view otherwise,
                          std::string_view needed_by) {
    for (const std::string_view name : split(names, ' ')) {
        const auto value = environment.get(name);
        if (value && !is_plain_name(trim(*value))) fail(R"({} may hold only letters, digits, "-", "_" and ".")", name);
        if (value) return std::string(trim(*value));
    }
    if (otherwise.empty()) fail("{} needs {}; set it", needed_by, split(names, ' ').front());
    return std::string(otherwise);
}

// CF_ACCOUNT_ID alone means nothing: other Cloudflare tools set it too.
std::string directly_or_through_cloudflare(const Environment& environment, std::string_view own,
                                           std::string_view path) {
    if (!environment.get("CF_AIG_TOKEN") && !environment.get("CF_GATEWAY_ID")) return std::string(own);
    const auto id = [&](std::string_view name) {
        return plain_setting(environment, name, "", "Cloudflare AI Gateway");
    };
    const std::string account = id("CF_ACCOUNT_ID");
    return fmt::format("https://gateway.ai.cloudflare.com/v1/{}/{}/{}", account, id("CF_GATEWAY_ID"), path);
}

std::string vertex_host(std::string_view region) {
    if (region == "global") return "aiplatform.googleapis.com";
    if (region == "us" || region == "eu") return fmt::format("aiplatform.{}.rep.googleapis.com", region);
    return fmt::format("{}-aiplatform.googleapis.com", region);
}

std::string usual_address(const ModelService& service, const Environment& environment) {
    switch (service.provider) {
        case Provider::anthropic:
            return directly_or_through_cloudflare(environment, "https://api.anthropic.com", "anthropic");
        case Provider::bedrock:
            if (service.protocol == "anthropic")
                return fmt::format("https://bedrock-mantle.{}.api.aws/anthropic", aws_region(environment));
            return fmt::format("https://bedrock-runtime.{}.amazonaws.com", aws_region(environment));
        case Provider::vertex:
            return fmt::format("https://{}/v1", vertex_host(vertex_region(environment)));
        case Provider::foundry:
            return fmt::format("https://{}.services.ai.azure.com/anthropic",
                               plain_setting(environment, "ANTHROPIC_FOUNDRY_RESOURCE", "", "Foundry"));
        case Provider::openai:
            return directly_or_through_cloudflare(environment, "https://api.openai.com/v1", "openai");
        default:
            return directly_or_through_cloudflare(environment, "https://generativelanguage.googleapis.com",
                                                  "google-ai-studio");
    }
}

std::vector<ModelService> unplaced_services(Provider provider, const Environment& environment) {
    const std::array<ModelService, provider_names.size()> usual{{
        {provider, "anthropic", {}, "ANTHROPIC_BASE_URL", ""},
        {provider, "bedrock", {}, "ANTHROPIC_BEDROCK_BASE_URL", "/bedrock"},
        {provider, "vertex", {}, "ANTHROPIC_VERTEX_BASE_URL", "/vertex/v1"},
        {provider, "anthropic", {}, "ANTHROPIC_FOUNDRY_BASE_URL", "/foundry"},
        {provider, "openai", {}, "OPENAI_BASE_URL", "/openai/v1"},
        {provider, "gemini", {}, "GOOGLE_GEMINI_BASE_URL", "/gemini"},
    }};
    std::vector services{usual.at(static_cast<std::size_t>(provider))};
    if (provider != Provider::bedrock || !is_switched_on(environment, "CLAUDE_CODE_USE_MANTLE")) return services;
    if (!is_switched_on(environment, "CLAUDE_CODE_USE_BEDROCK")) services.clear();
    services.push_back({provider, "anthropic", {}, "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "/mantle"});
    return services;
}

}  // namespace

bool is_switched_on(const Environment& environment, std::string_view name) {
    return is_word_in("1 true yes on", lower(trim(environment.get(name).value_or(""))));
}

Provider provider_of_claude(const Environment& environment) {
    const auto uses = [&](std::string_view name) {
        return is_switched_on(environment, fmt::format("CLAUDE_CODE_USE_{}", name));
    };
    if (uses("BEDROCK") || uses("MANTLE")) return Provider::bedrock;
    if (uses("FOUNDRY")) return Provider::foundry;
    return uses("VERTEX") ? Provider::vertex : Provider::anthropic;
}

std::string aws_region(const Environment& environment) {
    return lower(plain_setting(environment, "AWS_REGION AWS_DEFAULT_REGION", "us-east-1", ""));
}

std::string vertex_region(const Environment& environment) {
    return lower(plain_setting(environment, "CLOUD_ML_REGION", "us-east5", ""));
}

Url service_url(std::string_view text, std::string_view variable) {
    auto url = parse_url(trim(text));
    if (!url || url->target.find('?') != std::string::npos || !read_path(url->target)) {
        fail("{} must be an http or https URL with no user name or query", variable);
    }
    while (url->target.ends_with('/')) url->target.pop_back();
    return *url;
}

std::vector<ModelService> services_of(Provider provider, const Environment& environment) {
    std::vector<ModelService> services = unplaced_services(provider, environment);
    for (ModelService& service : services) {
        const auto named = environment.get(service.variable);
        service.url = service_url(named ? std::string(*named) : usual_address(service, environment), service.variable);
        if (provider != Provider::vertex) continue;
        // The token may reach other projects too.
        service.scope =
            fmt::format("/projects/{}/locations/",
                        plain_setting(environment, "ANTHROPIC_VERTEX_PROJECT_ID GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT",
                                      "", "Vertex"));
        service.host_follows_path = !named;
    }
    return services;
}

Url address_for(const ModelService& service, std::string_view target) {
    Url url = service.url;
    if (!service.host_follows_path || !target.starts_with(service.scope)) return url;
    const std::string_view region = split(target.substr(service.scope.size()), '/').front();
    if (!region.empty() && region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos)
        url.origin.host = vertex_host(region);
    return url;
}

std::string_view secret_variables_of(Provider provider) {
    constexpr std::array<std::string_view, provider_names.size()> lists{
        "ANTHROPIC_IDENTITY_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
        "",
        "ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN",
        "OPENAI_API_KEY CODEX_API_KEY",
        "GEMINI_API_KEY GOOGLE_API_KEY"};
    return lists.at(static_cast<std::size_t>(provider));
}

std::string_view secret_files_of(Provider provider) {
    if (provider == Provider::anthropic) return "ANTHROPIC_IDENTITY_TOKEN_FILE";
    return provider == Provider::bedrock  ? "AWS_WEB_IDENTITY_TOKEN_FILE"
           : provider == Provider::vertex ? "GOOGLE_APPLICATION_CREDENTIALS"
                                          : "";
}

std::optional<Provider> provider_at(std::string_view host) {
    for (const auto& [provider, patterns] : known_model_hosts) {
        if (std::ranges::any_of(split(patterns, ' '),
                                [&](std::string_view pattern) { return wildcard_matches(pattern, host); }))
            return provider;
    }
    return std::nullopt;
}

std::optional<ModelService> service_behind_rule(const HttpRequest& request) {
    const auto known = provider_at(request.origin.host);
    if (!known && request.method != "POST") return std::nullopt;
    const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
    const auto from = [&](Provider provider, const char* protocol, std::size_t start) {
        return ModelService{provider, protocol, {request.origin, std::string(path.substr(0, start))}};
    };
    // A path in another spelling is found here too, and its protocol then refuses it.
    const auto read = read_path(request.target);
    std::string loose = read ? lower("/" + join(read->loosest, "/")) : "";
    while (loose.ends_with('/')) loose.pop_back();
    const auto start_of = [&](std::string_view part) {
        return path.rfind(part) == std::string_view::npos ? 0 : path.rfind(part);
    };

    if (loose.ends_with("/chat/completions")) return from(Provider::openai, "openai", start_of("/chat/"));
    if (contains(loose, known ? "/responses" : "/v1/responses"))
        return from(Provider::openai, "openai", start_of("/responses"));
    if (loose.ends_with("generatecontent") || loose.ends_with(":counttokens"))
        return from(Provider::gemini, "gemini", start_of("/v1"));
    if (loose.ends_with("rawpredict")) return from(Provider::vertex, "vertex", start_of("/projects/"));
    if (contains(loose, "/v1/messages") && (known || request.has_anthropics_header))
        return from(Provider::anthropic, "anthropic", start_of("/v1/messages"));
    if (!known) return std::nullopt;
    if (*known == Provider::openai) return from(*known, "openai", start_of("/models"));
    return from(*known, *known == Provider::foundry ? "anthropic" : name_of(*known).data(), 0);
}

}  // namespace cordon::policy
