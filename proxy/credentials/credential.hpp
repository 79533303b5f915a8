#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "proxy/credentials/settings.hpp"
#include "proxy/http/head.hpp"
#include "proxy/net/loop.hpp"

namespace cordon::proxy {

struct Exchange;

// Proves to an upstream who is asking. relay() calls renew_if_due() and then sign() for each request that it sends.
class Credential {
public:
    virtual ~Credential() = default;

    // The variables or files that it came from, for the audit.
    [[nodiscard]] virtual std::string source() const = 0;
    // A credential that expires gets its next token here, or throws a Refusal.
    virtual Task<> renew_if_due(Exchange& asker) = 0;
    // Adds the proof to a request that is otherwise finished. `body` is absent if the body is streamed.
    virtual void sign(Head& head, std::optional<std::string_view> body) const = 0;
};

// Each is null if the operator gave no token for it.
struct Credentials {
    std::vector<std::unique_ptr<Credential>> models;  // in the order of the services
    std::unique_ptr<Credential> github;
    std::unique_ptr<Credential> git;
    std::map<std::size_t, std::unique_ptr<Credential>> rules;  // by the rule's place in the policy
};

// The credentials keep references into the arguments, which must outlive them.
Credentials make_credentials(const policy::Policy& policy, const Settings& settings);

void add_headers(Head& head, const SecretHeaders& headers);

// Only sends these headers, or is null if there are none.
std::unique_ptr<Credential> fixed_credential(const SecretHeaders& headers);

}  // namespace cordon::proxy
