#include "sandbox/init/streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "sandbox/linux/mounts.hpp"

namespace cordon::sandbox {

Fd make_terminals() {
    return mount_detached("devpts", {{"source", "devpts"}, {"ptmxmode", "666"}, {"mode", "600"}, {"max", "256"}});
}

Fd take_streams(Streams streams, const Fd& terminals, Ids agent) {
    Fd master;
    Fd terminal;
    if (streams.in < 0) {
        const CreateFilesAs owner(agent);
        master.reset(check(::openat(terminals.get(), "ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot make a terminal"));
        const int locked = 0;
        check(::ioctl(master.get(), TIOCSPTLCK, &locked), "cannot unlock the agent's terminal");
        terminal.reset(
            check(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY), "cannot open the agent's terminal"));
        check(::ioctl(terminal.get(), TIOCSCTTY, 0), "cannot give the agent its terminal");
    }
    const std::array sources{streams.in, streams.out, streams.err};
    for (int stream = 0; stream < 3; ++stream) {
        const int source = sources.at(stream);
        check(::dup2(source < 0 ? terminal.get() : source, stream), "cannot set up the agent's streams");
    }
    for (const int source : sources) ::close(source);
    return master;
}

}  // namespace cordon::sandbox
