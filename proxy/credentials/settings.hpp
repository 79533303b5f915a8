#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <cstdint>
#include <optional>
#include "base/environment.hpp"
#include "base/fd.hpp"
#include "base/move_only_list.hpp"
#include "base/screen.hpp"
#include "base/secret.hpp"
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

struct AwsKeys {
    Secret id;
    Secret secret;
    Secret session;
};

// Where the identity token comes from that is exchanged for a credential: a file, an address, or a variable.
struct IdentitySource {
    std::string setting;  // for messages
    std::string file;
    std::optional<policy::Url> url;
    SecretHeaders headers;
    Secret token;
    std::string field;  // if set, the token is this member of a JSON object
};

// How the proxy gets a short-lived credential.
struct Minting {
    enum class Kind : std::uint8_t { anthropic, aws, google_federation, google_service_account, google_user };

    Kind kind = Kind::anthropic;
    std::string setting;  // the variable that asked for it
    policy::Url url;
    Variables fields;  // of the exchange's request, apart from its secrets
    IdentitySource identity;
    Secret key;                                // a service account's private key, or the secret of a user's client
    std::optional<policy::Url> impersonation;  // where Google's token is exchanged again, for a service account's
};

// How requests to one of the model's services are signed.
struct ModelAccess {
    SecretHeaders headers;
    std::vector<std::string> betas;  // added to those that the client asks for
    std::string aws_service;         // if set, requests get AWS's signature
    std::string aws_region;
    AwsKeys aws_keys;
    std::unique_ptr<Minting> minting;
    std::string source;  // the variables that all of this came from, for the audit
    std::string lacks;   // if there is no credential, how to give one
};

struct Settings {
    policy::Services services;
    MoveOnlyList<ModelAccess> models;  // in the order of `services`
    // If set, the reason for refusing every model request, such as a provider that cordon does not serve.
    std::string why_no_model;

    SecretHeaders github;
    SecretHeaders git;
    std::map<std::size_t, Secret> rules;  // by the rule's place in the policy
    CompanyProxy company_proxy;
    Roots roots;
    Variables agent_variables;         // the routes' addresses, and the placeholders
    std::vector<ManagedToken> tokens;  // all that are set, used or not

    // Of the credentials for the model, joined by ", ".
    [[nodiscard]] std::string model_sources() const;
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
