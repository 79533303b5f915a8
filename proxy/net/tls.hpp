#pragma once

#include <openssl/ssl.h>

#include <map>
#include <string>

#include "base/openssl.hpp"
#include "proxy/credentials/roots.hpp"
#include "proxy/net/authority.hpp"

namespace cordon::proxy {

using TlsSession = Owned<SSL, SSL_free>;

// Both sides' TLS settings, each made when it is first needed.
class Tls {
public:
    Tls(Authority& authority, const Roots& roots) : authority_(authority), roots_(roots) {}

    // `host` is the name to present if the client asks for none. The handshake overwrites it with the name presented,
    // so it must outlive the handshake.
    TlsSession towards_agent(std::string& host);
    // Verifies the certificate and its name.
    TlsSession towards_upstream(const std::string& host);

private:
    static int present_certificate(SSL* session, void* self) noexcept;
    static int verify_chain(X509_STORE_CTX* chain, void* self) noexcept;
    X509* certificate_for(const std::string& host);

    Authority& authority_;
    const Roots& roots_;
    bool has_read_bundles_ = false;
    Owned<SSL_CTX, SSL_CTX_free> server_;
    Owned<SSL_CTX, SSL_CTX_free> client_;
    std::map<std::string, Certificate> certificates_;
};

}  // namespace cordon::proxy
