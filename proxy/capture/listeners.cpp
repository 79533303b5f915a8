#include "proxy/capture/listeners.hpp"

#include <net/if.h>
#include <sys/ioctl.h>

#include <cstring>

#include "base/error.hpp"
#include "proxy/capture/addresses.hpp"

namespace cordon::proxy {
namespace {

// On failure the result is empty and errno is set.
Fd try_listening(const Endpoint& endpoint, int type) {
    SocketAddress address = socket_address(endpoint);
    Fd socket(::socket(address.storage.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    // A published port may still have closed connections of the last run.
    const int reuse = type == SOCK_STREAM ? 1 : 0;
    if (socket) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
    const bool ready = socket && ::bind(socket.get(), address.get(), address.size) == 0 &&
                       (type == SOCK_DGRAM || ::listen(socket.get(), SOMAXCONN) == 0);
    return ready ? std::move(socket) : Fd();
}

Fd listen_at(const Endpoint& endpoint, int type = SOCK_STREAM) {
    Fd socket = try_listening(endpoint, type);
    if (!socket && errno == EADDRINUSE) {
        fail("port {} is taken twice inside the sandbox; give the forward or the rule another port", endpoint.port);
    }
    check(socket.get(), "cannot listen on {}:{} inside the sandbox", endpoint.address, endpoint.port);
    return socket;
}

// An IP address in a rule bypasses the DNS stub, so it reaches the proxy only if the loopback device has it.
void add_to_loopback(int socket, const std::string& address, std::size_t number) {
    ifreq request{};
    fmt::format_to_n(request.ifr_name, IFNAMSIZ - 1, "lo:r{}", number);
    for (const auto& [operation, value] : {std::pair<unsigned long, std::string>{SIOCSIFADDR, address},
                                           std::pair<unsigned long, std::string>{SIOCSIFNETMASK, "255.255.255.255"}}) {
        std::memcpy(&request.ifr_addr, socket_address({value}).get(), sizeof request.ifr_addr);
        check(::ioctl(socket, operation, &request), "cannot give the sandbox the address {}", address);
    }
}

}  // namespace

MoveOnlyList<Fd> open_listeners(const policy::Policy& policy) {
    MoveOnlyList<Fd> listeners;
    listeners.push_back(listen_at({std::string(capture_address), dns_port}, SOCK_DGRAM));
    const AddressBook book(policy);
    std::size_t added = 0;
    for (const std::string& address : book.bare_addresses()) add_to_loopback(listeners.front().get(), address, ++added);
    for (const Endpoint& endpoint : book.web_endpoints()) listeners.push_back(listen_at(endpoint));
    for (const policy::Forward& forward : policy.forward) {
        listeners.push_back(listen_at({ipv4_loopback, forward.port}));
        // Some clients try only ::1 for "localhost". A kernel may have no IPv6.
        if (Fd ipv6 = try_listening({"::1", forward.port}, SOCK_STREAM)) listeners.push_back(std::move(ipv6));
    }
    return listeners;
}

MoveOnlyList<Fd> open_published_ports(const policy::Policy& policy) {
    MoveOnlyList<Fd> listeners;
    for (const policy::Published& published : policy.publish) {
        for (const std::string address : {ipv4_loopback, "::1"}) {
            if (Fd listener = try_listening({address, published.port}, SOCK_STREAM)) {
                listeners.push_back(std::move(listener));
            } else if (address == ipv4_loopback || errno == EADDRINUSE) {
                fail("cannot publish port {}: {}; choose another on this machine, as in --publish {}:{}",
                     published.port, std::strerror(errno), published.port % 10'000 + 20'000, published.inner_port);
            }
        }
    }
    return listeners;
}

}  // namespace cordon::proxy
