#include "proxy/credentials/credential.hpp"
#include "proxy/credentials/rule_secret.hpp"

namespace cordon::proxy {
namespace {

// A token that lasts for the whole run.
class FixedHeaders final : public Credential {
public:
    explicit FixedHeaders(const SecretHeaders& headers) : headers_(headers) {}

    [[nodiscard]] std::string source() const override { return sources_of(headers_); }
    Task<> renew_if_due(Context& /*context*/) override { co_return; }
    void sign(Head& head, std::optional<std::string_view> /*body*/) const override { add_headers(head, headers_); }

private:
    const SecretHeaders& headers_;
};

std::unique_ptr<Credential> fixed(const SecretHeaders& headers) {
    return headers.empty() ? nullptr : std::make_unique<FixedHeaders>(headers);
}

}  // namespace

Credentials make_credentials(const policy::Policy& policy, const Settings& settings, const RotatingFiles& files) {
    Credentials credentials{fixed(settings.model), fixed(settings.github), fixed(settings.git)};
    for (const auto& [place, token] : settings.rules)
        credentials.rules[place] =
            rule_credential(policy.network.at(place).secret.value(), place, token.reveal(), files);
    return credentials;
}

void add_headers(Head& head, const SecretHeaders& headers) {
    for (const SecretHeader& header : headers) head.set(header.name, header.value.reveal());
}

}  // namespace cordon::proxy
