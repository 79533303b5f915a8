#pragma once

#include <openssl/x509.h>
#include <string>

namespace cordon::proxy {

// A cert9.db, from which NSS, and so Chromium, trusts this authority for servers.
std::string as_nss_database(X509* authority);

}  // namespace cordon::proxy
