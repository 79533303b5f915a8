#include "sandbox/init/turn_connection.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "base/error.hpp"
#include "base/fd.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {

std::optional<int> turn_connection(const seccomp_notif& call, const sockaddr* address, socklen_t size) {
    // The call names a thread, and a pidfd is of a whole process.
    const auto process = number_after(read_kernel_file(fmt::format("/proc/{}/status", call.pid)), "\nTgid:");
    const Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
    if (!handle) return errno;
    const Fd socket(static_cast<int>(::syscall(SYS_pidfd_getfd, handle.get(), static_cast<int>(call.data.args[0]), 0)));
    if (!socket) return errno;

    // Init must never wait on the agent's behalf.
    const int flags = ::fcntl(socket.get(), F_GETFL);
    const bool blocks = (flags & O_NONBLOCK) == 0;
    if (blocks) ::fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
    const int error = ::connect(socket.get(), address, size) == 0 ? 0 : errno;
    if (blocks) ::fcntl(socket.get(), F_SETFL, flags);
    return blocks && (error == EINPROGRESS || error == EALREADY) ? std::nullopt : std::optional(error);
}

}  // namespace cordon::sandbox
