#pragma once

#include <string>

#include "base/fd.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::supervisor {

// Adds to the plan's /etc the files that are still as a Debian package installed them, and so hold no secret. They come
// from a copy in the state folder, which is made again when the packages change. Returns the lock on that copy.
Fd add_packages_settings(sandbox::SandboxPlan& plan, const std::string& state);

}  // namespace cordon::supervisor
