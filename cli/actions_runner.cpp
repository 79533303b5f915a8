#include "cli/actions_runner.hpp"

#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/sha256.hpp"

namespace cordon::cli {

void stop_workflow_commands() {
    std::array<char, 32> random{};
    check(::getrandom(random.data(), random.size(), 0), "cannot get random bytes");
    // The first newline ends any line that an earlier program left open.
    write_all(STDERR_FILENO, "\n::stop-commands::" + sha256({random.data(), random.size()}) + "\n", "standard error");

    // The runner reads the two streams separately, so wait until it has read this line before the agent can print.
    struct stat status{};
    if (::fstat(STDERR_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode)) return;
    int unread = 0;
    for (int tries = 0; tries < 5000 && ::ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ++tries)
        ::usleep(1000);
    ::usleep(20000);
}

}  // namespace cordon::cli
