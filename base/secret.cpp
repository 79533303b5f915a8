#include "base/secret.hpp"

#include <cstring>

namespace cordon {

Secret::~Secret() {
    if (!bytes_.empty()) ::explicit_bzero(bytes_.data(), bytes_.size());
}

}  // namespace cordon
