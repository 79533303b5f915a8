#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>

namespace cordon::proxy {

// A numeric address and a port.
struct Endpoint {
    std::string address;
    std::uint16_t port = 0;

    auto operator<=>(const Endpoint&) const = default;
};

struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;

    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

SocketAddress socket_address(const Endpoint& endpoint);
Endpoint endpoint_of(const sockaddr* address);
Endpoint local_endpoint(int socket);

}  // namespace cordon::proxy
