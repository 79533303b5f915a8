#pragma once

#include <openssl/crypto.h>

#include <memory>

#include "base/error.hpp"

namespace cordon {

template <auto Free>
struct FreeWith {
    void operator()(auto* object) const { Free(object); }
};

template <typename Type, auto Free>
using Owned = std::unique_ptr<Type, FreeWith<Free>>;

// Checks the result of an OpenSSL call that can fail (with zero or null) only when memory runs out.
template <typename Result>
Result must(Result result) {
    if (!result) fail("OpenSSL failed unexpectedly");
    return result;
}

// Call this before any other use of OpenSSL. It skips the configuration file, which a confined process cannot read.
inline void start_openssl() {
    must(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr));
}

}  // namespace cordon
