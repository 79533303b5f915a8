#pragma once

#include <sys/socket.h>

#include <optional>

struct seccomp_notif;

namespace cordon::sandbox {

// Connects the socket of a held connect call to another address than the call names. Returns the call's errno or 0, or
// nothing if the call is to go on: it then only waits for this connection.
std::optional<int> turn_connection(const seccomp_notif& call, const sockaddr* address, socklen_t size);

}  // namespace cordon::sandbox
