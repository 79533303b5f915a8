#pragma once

#include <memory>
#include "proxy/credentials/credential.hpp"

namespace cordon::proxy {

// A rule's credential, which starts with `token`. It keeps a reference to `source`.
std::unique_ptr<Credential> rule_credential(const policy::SecretSource& source, std::string_view token);

}  // namespace cordon::proxy
