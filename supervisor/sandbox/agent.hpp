#pragma once

#include <sys/types.h>

#include "supervisor/kernel/channel.hpp"
#include "supervisor/sandbox/init.hpp"

namespace cordon::supervisor {

// The process that becomes the agent, as init holds it. It makes the network and confines itself while init builds the
// root. Its exec then waits in the seccomp filter, so the command cannot start until init answers.
class AgentProcess {
public:
    // It takes init's standard streams.
    explicit AgentProcess(const InitSetup& setup);

    struct Made {
        Fd network;        // the namespace
        Fd notifications;  // of its filter
    };
    // Tells it, once, that the root is built and entered.
    Made let_into_root();

    [[nodiscard]] pid_t pid() const { return pid_; }

private:
    std::pair<Channel, Channel> ends_ = Channel::make_pair();
    pid_t pid_;
};

}  // namespace cordon::supervisor
