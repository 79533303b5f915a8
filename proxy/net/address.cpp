#include "proxy/net/address.hpp"

#include <arpa/inet.h>

#include <array>

#include "base/error.hpp"

namespace cordon::proxy {

SocketAddress socket_address(const Endpoint& endpoint) {
    SocketAddress result;
    auto* ipv4 = reinterpret_cast<sockaddr_in*>(result.get());
    auto* ipv6 = reinterpret_cast<sockaddr_in6*>(result.get());
    if (::inet_pton(AF_INET, endpoint.address.c_str(), &ipv4->sin_addr) == 1) {
        ipv4->sin_family = AF_INET;
        ipv4->sin_port = htons(endpoint.port);
        result.size = sizeof *ipv4;
    } else if (::inet_pton(AF_INET6, endpoint.address.c_str(), &ipv6->sin6_addr) == 1) {
        ipv6->sin6_family = AF_INET6;
        ipv6->sin6_port = htons(endpoint.port);
        result.size = sizeof *ipv6;
    }
    return result;
}

Endpoint endpoint_of(const sockaddr* address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address->sa_family == AF_INET) {
        const auto* ipv4 = reinterpret_cast<const sockaddr_in*>(address);
        return {::inet_ntop(AF_INET, &ipv4->sin_addr, text.data(), text.size()), ntohs(ipv4->sin_port)};
    }
    const auto* ipv6 = reinterpret_cast<const sockaddr_in6*>(address);
    return {::inet_ntop(AF_INET6, &ipv6->sin6_addr, text.data(), text.size()), ntohs(ipv6->sin6_port)};
}

Endpoint local_endpoint(int socket) {
    SocketAddress address;
    check(::getsockname(socket, address.get(), &address.size), "cannot read a socket's address");
    return endpoint_of(address.get());
}

}  // namespace cordon::proxy
