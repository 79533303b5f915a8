#pragma once

#include <string>

#include "policy/policy.hpp"

namespace cordon::agents {

// What any agent is told about its run, for its system prompt.
std::string briefing_for(const policy::Policy& policy);

}  // namespace cordon::agents
