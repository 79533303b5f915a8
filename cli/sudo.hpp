#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/operator.hpp"

// sudo would drop most variables, log the rest, and put a terminal of its own in between. So the root process gets the
// caller's environment and standard streams through a socket, which also carries signals and closes if the caller dies.
namespace cordon::cli {

// Runs the same command as root through sudo, and returns its exit status.
int rerun_through_sudo(const std::vector<std::string>& words);

// Runs in the root process. If `words` start with --meet-caller, this removes that option, connects to the caller, and
// adopts its environment, streams and umask.
std::optional<supervisor::ChannelToCaller> meet_caller_if_under_sudo(std::vector<std::string>& words);

}  // namespace cordon::cli
