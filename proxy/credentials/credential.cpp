#include "proxy/credentials/credential.hpp"
#include "proxy/credentials/model_credential.hpp"
#include "proxy/credentials/rule_secret.hpp"

namespace cordon::proxy {
namespace {

// A token that lasts for the whole run.
class FixedHeaders final : public Credential {
public:
    explicit FixedHeaders(const SecretHeaders& headers) : headers_(headers) {}

    [[nodiscard]] std::string source() const override { return sources_of(headers_); }
    Task<> renew_if_due(Exchange& /*asker*/) override { co_return; }
    void sign(Head& head, std::optional<std::string_view> /*body*/) const override { add_headers(head, headers_); }

private:
    const SecretHeaders& headers_;
};

}  // namespace

std::unique_ptr<Credential> fixed_credential(const SecretHeaders& headers) {
    return headers.empty() ? nullptr : std::make_unique<FixedHeaders>(headers);
}

Credentials make_credentials(const policy::Policy& policy, const Settings& settings) {
    Credentials credentials{{}, fixed_credential(settings.github), fixed_credential(settings.git)};
    for (const ModelAccess& access : settings.models) credentials.models.push_back(model_credential(access));
    for (const auto& [place, token] : settings.rules)
        credentials.rules[place] = rule_credential(policy.network.at(place).secret.value(), token.reveal());
    return credentials;
}

void add_headers(Head& head, const SecretHeaders& headers) {
    for (const SecretHeader& header : headers) head.set(header.name, header.value.reveal());
}

}  // namespace cordon::proxy
