#pragma once

#include <string_view>

namespace cordon::sandbox {

// Moves this process to a new network namespace. Its only device is loopback, which also gets the given range.
void enter_new_network(std::string_view address, int prefix_length);

}  // namespace cordon::sandbox
