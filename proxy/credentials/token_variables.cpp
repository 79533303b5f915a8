#include "proxy/credentials/token_variables.hpp"

#include "base/error.hpp"
#include "base/secret_text.hpp"
#include "policy/rules/hosts.hpp"

namespace cordon::proxy {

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

void require_tls(const policy::Url& url, std::string_view source, std::string_view variable) {
    if (source.empty() || url.origin.tls || policy::is_loopback(url.origin.host)) return;
    fail("{} would send {} in the clear to {}; use https", variable, source, url.origin.host);
}

}  // namespace cordon::proxy
