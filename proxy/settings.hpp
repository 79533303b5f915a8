#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/screen.hpp"
#include "base/secret.hpp"
#include "policy/routes.hpp"
#include "proxy/proxy.hpp"

namespace cordon::proxy {

// One header that the proxy adds.
struct Credential {
    std::string name;  // its variable or file, for the audit
    std::string header;
    Secret value;
};
using Credentials = std::vector<Credential>;

// Each name once, joined by ", ".
std::string names_of(const Credentials& credentials);

struct CompanyProxy {
    policy::Origin origin;
    Credentials credentials;
    std::string exceptions;  // NO_PROXY
};

struct Upstreams::Settings {
    policy::Services services;
    Credentials model;
    std::string other_provider;            // if the operator chose one, why the model route is closed
    std::vector<std::string> model_betas;  // added to those that the client asks for
    Credentials github;
    Credentials git;
    std::map<std::size_t, Credentials> rules;  // by the rule's place in the policy
    std::optional<CompanyProxy> company_proxy;
    std::string extra_roots;  // the text of SSL_CERT_FILE
    Variables agent_variables;
    Screen screen;
};

inline constexpr const char* system_roots = "/etc/ssl/certs";

}  // namespace cordon::proxy
