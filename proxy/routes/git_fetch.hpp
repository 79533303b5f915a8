#pragma once

#include "proxy/http/relay.hpp"

namespace cordon::proxy {

// Relays an allowed request that is part of a clone or fetch, from GitHub or any other server.
//
// An LFS server sends its client on to other hosts, with signed addresses or short-lived tokens. The proxy keeps those,
// tells the agent to ask the git server for each object, and then fetches it itself.
Task<> relay_git_fetch(Exchange& exchange, Outbound& outbound, ReplyFilter& filter);

}  // namespace cordon::proxy
