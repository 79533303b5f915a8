#pragma once

#include <string>

namespace cordon::sandbox {

// Throws `what`, a step of building the sandbox that failed with `error`, with the likely obstacle and its cure.
[[noreturn]] void fail_with_cure(const std::string& what, int error, bool privileged);

}  // namespace cordon::sandbox
