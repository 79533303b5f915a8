#pragma once

#include "proxy/credentials/settings.hpp"

namespace cordon::proxy {

// Reads the credentials of each open provider, and gives the agent the variables that lead its client to the proxy.
void set_up_models(const policy::Policy& policy, const Environment& environment, Settings& settings);

}  // namespace cordon::proxy
