#include "sandbox/linux/network.hpp"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <cstring>

#include <fcntl.h>
#include <unistd.h>
#include <tuple>
#include "base/error.hpp"
#include "base/fd.hpp"

namespace cordon::sandbox {

void enter_new_network(std::string_view address, int prefix_length) {
    check(::unshare(CLONE_NEWNET), "cannot make a network namespace");
    const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
    ifreq request{};
    std::strcpy(request.ifr_name, "lo");
    request.ifr_flags = IFF_UP;
    check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "cannot bring up the sandbox's loopback");

    std::strcpy(request.ifr_name, "lo:capture");
    const auto set = [&](unsigned long what, in_addr_t value) {
        const sockaddr_in setting{.sin_family = AF_INET, .sin_addr = {value}};
        std::memcpy(&request.ifr_addr, &setting, sizeof setting);
        check(::ioctl(socket.get(), what, &request), "cannot give the sandbox's loopback its capture range");
    };
    set(SIOCSIFADDR, ::inet_addr(std::string(address).c_str()));
    set(SIOCSIFNETMASK, htonl(~0U << (32 - prefix_length)));

    // This opens ports such as 80 to the agent's servers. A container may forbid it, which costs only those ports.
    const Fd lowest_port(::open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC));
    std::ignore = ::write(lowest_port.get(), "0", 1);
}

}  // namespace cordon::sandbox
