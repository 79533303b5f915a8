#pragma once

#include <string>

#include "sandbox/linux/identity.hpp"

// Each tries one kernel feature, and returns what it found or throws an error that says how to fix the machine.
namespace cordon::supervisor {

std::string probe_namespaces(const sandbox::Caller& caller);
std::string probe_landlock();
std::string probe_seccomp();
std::string probe_cgroup();

}  // namespace cordon::supervisor
