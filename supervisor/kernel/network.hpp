#pragma once

#include "base/fd.hpp"

namespace cordon::supervisor {

// Moves this process to a new network namespace that has only loopback, with the proxy's capture range on it too.
// Returns the namespace, for another to join.
Fd enter_new_network();
void join_network(const Fd& network);

}  // namespace cordon::supervisor
