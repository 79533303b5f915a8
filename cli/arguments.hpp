#pragma once

#include <string>
#include <vector>

#include "supervisor/operator.hpp"

namespace cordon::cli {

// Parses the words after the program's name and carries out the command. `caller` is set under --sudo.
int dispatch(const std::vector<std::string>& words, const supervisor::ChannelToCaller* caller);

}  // namespace cordon::cli
