#pragma once

#include <span>
#include <string_view>
#include "proxy/credentials/settings.hpp"

namespace cordon::proxy {

// A variable whose token goes in a header.
struct TokenVariable {
    const char* name;
    const char* header;
    const char* prefix;
};

// Adds a header for the first variable that is set, and returns its token. All that are set go into `tokens`, so that
// the unused ones are screened too.
std::string_view take_first(std::span<const TokenVariable> variables, const Environment& environment,
                            std::vector<ManagedToken>& tokens, SecretHeaders& headers);
// Throws if the secret in `source` would travel in the clear, to the address that `variable` gave.
void require_tls(const policy::Url& url, std::string_view source, std::string_view variable);

}  // namespace cordon::proxy
