#pragma once

#include <string>

#include "sandbox/linux/identity.hpp"

// Each tries one kernel feature in a child. It returns what it found, or throws the cause and the cure.
namespace cordon::supervisor {

std::string probe_namespaces(const sandbox::Caller& caller);
std::string probe_landlock();
std::string probe_seccomp();
std::string probe_cgroup();

}  // namespace cordon::supervisor
