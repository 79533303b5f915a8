#pragma once

#include <string>

namespace cordon::sandbox {

// Throws the message `what` for a set-up step that failed with the errno `error`, adding the likely cause and its fix.
[[noreturn]] void fail_with_cure(const std::string& what, int error, bool privileged);

}  // namespace cordon::sandbox
