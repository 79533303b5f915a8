#pragma once

#include <array>
#include <memory>
#include "base/screen.hpp"
#include "proxy/credentials/credential.hpp"

namespace cordon::proxy {

// How the proxy follows a secret's file that is replaced during the run. It cannot open files itself.
struct RotatingFiles {
    int opener = -1;  // a socket that answers a rule's place in the policy with an OpenedSecret
    Screen& tokens;
    std::array<Screen*, 2> other_screens;  // which must learn a new token too
};

// The credential of the rule at `place`, which starts with `token`. It keeps references to `source` and `files`.
std::unique_ptr<Credential> rule_credential(const policy::SecretSource& source, std::size_t place,
                                            std::string_view token, const RotatingFiles& files);

}  // namespace cordon::proxy
