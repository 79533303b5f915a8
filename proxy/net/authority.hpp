#pragma once

#include <openssl/x509.h>

#include <string>

#include "base/openssl.hpp"
#include "proxy/capture/messages.hpp"

namespace cordon::proxy {

using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

// The run's certificate authority. Its key never leaves this process.
class Authority {
public:
    Authority();

    [[nodiscard]] Trust trust() const;
    // A server certificate for a name or an address.
    Certificate issue(const std::string& host);
    // The key of every certificate that issue() makes.
    EVP_PKEY* server_key();

private:
    Key key_;
    Key server_key_;
    Certificate certificate_;
    long next_serial_ = 1;
};

}  // namespace cordon::proxy
