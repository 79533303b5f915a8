#include "supervisor/kernel/network.hpp"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <cstring>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "proxy/proxy.hpp"

namespace cordon::supervisor {

Fd enter_new_network() {
    check(::unshare(CLONE_NEWNET), "cannot make a network namespace");
    const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
    ifreq request{};
    std::strcpy(request.ifr_name, "lo");
    request.ifr_flags = IFF_UP;
    check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "cannot bring up the sandbox's loopback");

    std::strcpy(request.ifr_name, "lo:capture");
    const auto set = [&](unsigned long what, in_addr_t value) {
        const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {value}};
        std::memcpy(&request.ifr_addr, &address, sizeof address);
        check(::ioctl(socket.get(), what, &request), "cannot give the sandbox's loopback its capture range");
    };
    set(SIOCSIFADDR, ::inet_addr(std::string(proxy::capture_address).c_str()));
    set(SIOCSIFNETMASK, htonl(~0U << (32 - proxy::capture_prefix_length)));
    return Fd(check(::ioctl(socket.get(), SIOCGSKNS), "cannot open the sandbox's network namespace"));
}

void join_network(const Fd& network) {
    check(::setns(network.get(), CLONE_NEWNET), "cannot join the sandbox's network namespace");
}

}  // namespace cordon::supervisor
