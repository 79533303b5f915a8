#include "sandbox/linux/seccomp.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <span>

#include <array>
#include "base/error.hpp"

namespace cordon::sandbox {
namespace {

#include "sandbox/filters.inc"

int load_filter(std::span<const sock_filter> steps, unsigned long flags) {
    const sock_fprog program{static_cast<unsigned short>(steps.size()), const_cast<sock_filter*>(steps.data())};
    return static_cast<int>(check(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program),
                                  "cannot load a seccomp filter (the kernel needs CONFIG_SECCOMP_FILTER, and cordon "
                                  "cannot run below another seccomp supervisor)"));
}

}  // namespace

Fd load_agent_filter(AgentFilter kind) {
    // Once init has taken a call, a signal no longer restarts it, which would record it twice.
    constexpr auto flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    const std::size_t place =
        (kind.may_run_own_code ? 1 : 0) + (kind.has_writable_overlay ? 2 : 0) + (kind.traces_files ? 4 : 0);
    return Fd(load_filter(agent_programs.at(place), flags));
}

void load_init_filter() {
    load_filter(init_program, 0);
}

void load_proxy_filter() {
    load_filter(proxy_program, 0);
}

void load_worker_filter() {
    load_filter(worker_program, 0);
}

}  // namespace cordon::sandbox
