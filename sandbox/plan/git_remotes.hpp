#pragma once

#include <string>
#include "policy/policy.hpp"

namespace cordon::sandbox {

// Git's settings that turn SSH-style remotes into HTTPS ones, for each host from which the policy lets git fetch.
std::string remotes_over_https(const policy::Policy& policy);

}  // namespace cordon::sandbox
