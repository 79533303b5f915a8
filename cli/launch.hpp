#pragma once

#include "base/fresh_image.hpp"

namespace cordon::cli {

inline constexpr const char* supervisor_role = "supervisor";

// The supervisor's side of `run` and of each agent's command. It says how the run went, and returns the exit status.
int supervisor_main(ReceivedOrder received);

}  // namespace cordon::cli
