#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/operator.hpp"

// sudo would drop most variables, log the rest, and put a terminal of its own in between. So the root side gets the
// caller's environment and standard streams through a socket, which also carries signals and tells it if the caller
// dies.
namespace cordon::cli {

// The caller's side. Returns the exit status.
int rerun_through_sudo(const std::vector<std::string>& words);

// The root side. If `words` start with the meeting place, takes that off, and takes on the caller's settings.
std::optional<supervisor::ChannelToCaller> meet_caller_if_under_sudo(std::vector<std::string>& words);

}  // namespace cordon::cli
