#pragma once

#include "base/fresh_image.hpp"

namespace cordon::cli {

inline constexpr const char* supervisor_role = "supervisor";

// The supervisor's entry point. It carries out the run, prints how it went, and returns the exit status.
int supervisor_main(ReceivedOrder received);

}  // namespace cordon::cli
