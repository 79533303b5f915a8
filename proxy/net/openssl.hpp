#pragma once

#include <memory>

#include "base/error.hpp"

namespace cordon::proxy {

template <auto Free>
struct FreeWith {
    void operator()(auto* object) const { Free(object); }
};

template <typename Type, auto Free>
using Owned = std::unique_ptr<Type, FreeWith<Free>>;

// For calls that fail, with zero or null, only when memory runs out.
template <typename Result>
Result must(Result result) {
    if (!result) fail("OpenSSL failed while setting up TLS");
    return result;
}

}  // namespace cordon::proxy
