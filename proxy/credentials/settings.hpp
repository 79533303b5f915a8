#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/fd.hpp"
#include "base/move_only_list.hpp"
#include "base/screen.hpp"
#include "base/secret.hpp"
#include "model/protocol.hpp"
#include "policy/rules/routes.hpp"
#include "proxy/credentials/roots.hpp"

// The tokens, and where each goes, as plain data that can be handed to the proxy's process.
namespace cordon::proxy {

// What the agent has in place of each token.
inline constexpr std::string_view placeholder = "cordon-placeholder";

struct SecretHeader {
    std::string source;  // its variable or file, for the audit
    std::string name;
    Secret value;
};
using SecretHeaders = MoveOnlyList<SecretHeader>;

// Lists each header's source once, joined by ", ".
std::string sources_of(const SecretHeaders& headers);

struct CompanyProxy {
    policy::Origin origin;  // its host is empty if there is no proxy
    SecretHeaders login;
    std::string exceptions;  // NO_PROXY
};

struct ManagedToken {
    std::string source;
    Secret value;
};

struct Settings {
    policy::Services services;
    std::string protocol{model::default_protocol};
    SecretHeaders model;
    // If set, the reason for refusing every model request, such as a provider that cordon does not serve.
    std::string why_no_model;
    std::vector<std::string> model_betas;  // added to those that the client asks for
    SecretHeaders github;
    SecretHeaders git;
    std::map<std::size_t, Secret> rules;  // by the rule's place in the policy
    CompanyProxy company_proxy;
    Roots roots;
    Variables agent_variables;         // the routes' addresses, and the placeholders
    std::vector<ManagedToken> tokens;  // all that are set, used or not
};

// Throws if the settings are incomplete, or would send a token in the clear.
Settings read_settings(const policy::Policy& policy, const Environment& environment);

std::unique_ptr<Screen> screen_for_tokens(const Settings& settings);

inline constexpr std::size_t longest_secret = 16 << 10;
// Returns the token without the blanks around it. Throws, naming its source `name`, if it cannot go in a request.
std::string_view checked_token(std::string_view name, std::string_view text);
// Opens a rule's secret file. On failure the result is empty and errno is set.
Fd open_secret_file(const std::string& path, const std::string& workspace, int flags);

// The answer when the proxy asks for such a file again.
struct OpenedSecret {
    Fd file;  // empty if it cannot be opened just now
};

}  // namespace cordon::proxy
