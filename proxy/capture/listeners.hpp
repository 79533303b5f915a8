#pragma once

#include <string_view>

#include "base/fd.hpp"
#include "base/move_only_list.hpp"
#include "policy/policy.hpp"

namespace cordon::proxy {

// The sandbox's loopback device also has this address, which makes 198.18.0.0/15 local. The DNS stub is there.
inline constexpr std::string_view capture_address = "198.18.0.1";
inline constexpr int capture_prefix_length = 15;

// Init calls this inside the sandbox's network namespace, and sends the sockets to the proxy.
MoveOnlyList<Fd> open_listeners(const policy::Policy& policy);

// Init calls this one before it leaves the host's network.
MoveOnlyList<Fd> open_published_ports(const policy::Policy& policy);

}  // namespace cordon::proxy
