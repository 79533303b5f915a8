#pragma once

#include <string>

#include "base/environment.hpp"
#include "sandbox/linux/identity.hpp"

// Says what on this machine stands in a sandbox's way, in the words of the place where cordon runs.
namespace cordon::sandbox {

// Throws `what` with the likely cause of the system call's `error`, and its cure.
[[noreturn]] void fail_with_cure(const std::string& what, int error, const Caller& caller);

// Throws if sudo was used where root has no more rights than the caller.
void refuse_useless_sudo(const Caller& caller);

// How to run cordon as this user, who owns the workspace.
std::string how_to_run_as(Ids owner);

// The variables by which these functions tell where they are. None is secret.
Variables variables_of_this_place();

}  // namespace cordon::sandbox
