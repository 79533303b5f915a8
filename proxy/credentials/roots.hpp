#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"

namespace cordon::proxy {

// The certificate authorities that the proxy trusts: those of the system's OpenSSL, and the operator's own.
struct Roots {
    std::string extra;                 // in PEM form
    std::vector<std::string> folders;  // these hold certificates under hashed names, so each is read only when needed
    std::vector<std::string> bundles;

    // Each file that the proxy may read for them. A certificate's name can be a link to anywhere.
    [[nodiscard]] std::vector<std::string> paths() const;
};

// Throws if SSL_CERT_FILE names no certificate.
Roots find_roots(const Environment& environment);

// Says where the roots are. Throws if there are none.
std::string describe(const Roots& roots);

}  // namespace cordon::proxy
