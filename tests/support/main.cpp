// Every test program starts here, with an empty environment and a network namespace that has only loopback.
#include <gmock/gmock.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/machine.hpp"

namespace {

void leave_the_network() {
    using namespace cordon;
    const uid_t uid = ::getuid();
    const gid_t gid = ::getgid();
    check(::unshare(CLONE_NEWNET | (uid == 0 ? 0 : CLONE_NEWUSER)),
          "cannot make the tests' network namespace; allow user namespaces, or run the tests as root");
    if (uid != 0) {
        write_file("/proc/self/setgroups", "deny");
        write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", uid));
        write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", gid));
    }
    const Fd socket(::socket(AF_INET, SOCK_DGRAM, 0));
    ifreq loopback{};
    std::snprintf(loopback.ifr_name, IFNAMSIZ, "lo");
    loopback.ifr_flags = IFF_UP;
    check(::ioctl(socket.get(), SIOCSIFFLAGS, &loopback), "cannot bring up loopback");
}

}  // namespace

int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    cordon::test::remember_callers_settings();
    ::clearenv();
    ::umask(022);
    std::signal(SIGPIPE, SIG_IGN);
    leave_the_network();
    return RUN_ALL_TESTS();
}
