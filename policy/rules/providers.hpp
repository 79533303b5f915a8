#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "base/environment.hpp"
#include "policy/rules/network.hpp"

namespace cordon::policy {

// Where each provider's API is, as the variables that its own clients read say.

// In the order of Provider.
inline constexpr std::array<std::string_view, 6> provider_names{"anthropic", "bedrock", "vertex",
                                                                "foundry",   "openai",  "gemini"};
inline std::string_view name_of(Provider provider) {
    return provider_names.at(static_cast<std::size_t>(provider));
}
inline bool serves_claude(Provider provider) {
    return provider < Provider::openai;
}

// One API behind the model route.
struct ModelService {
    Provider provider = Provider::anthropic;
    std::string protocol;            // as model::protocol_named() knows it
    Url url;                         // its target is a prefix with no trailing slash
    std::string variable;            // that gives its address, to cordon and to the agent
    std::string local_prefix;        // where the agent finds it on the model's port
    std::string scope;               // if set, how each target must start
    bool host_follows_path = false;  // Vertex has a host for each region
};

// Whether a switch such as CLAUDE_CODE_USE_BEDROCK is on.
bool is_switched_on(const Environment& environment, std::string_view name);
// The provider that Claude Code would choose.
Provider provider_of_claude(const Environment& environment);
// Throws if a variable that the provider needs is missing or wrong.
std::vector<ModelService> services_of(Provider provider, const Environment& environment);
std::string aws_region(const Environment& environment);
std::string vertex_region(const Environment& environment);
// The address to which a request with this target goes.
Url address_for(const ModelService& service, std::string_view target);
// A service's address from its variable. The message leaves the value out, as it may hold a password.
Url service_url(std::string_view text, std::string_view variable);

// The variables with a provider's secrets, and those that name files with them. Each list has blanks between its names.
std::string_view secret_variables_of(Provider provider);
std::string_view secret_files_of(Provider provider);

// The provider whose protocol a well-known model host speaks.
std::optional<Provider> provider_at(std::string_view host);
// For a request that a network rule allows: the API that it is for, if its host or its path shows a model's.
std::optional<ModelService> service_behind_rule(const HttpRequest& request);

}  // namespace cordon::policy
