#pragma once

#include <string>
#include "agents/inside/inside.hpp"

namespace cordon::agents {

// The whole diff of the change, and the commit that it starts from. The second is missing if that is not in the
// checkout.
inline constexpr const char* change_file = "/run/cordon/notes/change.diff";
inline constexpr const char* base_file = "/run/cordon/notes/base";

// Finds the change, writes those two files, and returns what the model is told. Throws if --base names no commit.
std::string describe_change(const ChangeRequest& request, bool quiet);

}  // namespace cordon::agents
