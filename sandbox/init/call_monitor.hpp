#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/fd.hpp"
#include "sandbox/init/allowed_programs.hpp"
#include "sandbox/init/init.hpp"
#include "sandbox/init/overlay_calls.hpp"
#include "sandbox/plan/plan.hpp"

struct seccomp_notif;

namespace cordon::sandbox {

// Tells the proxy, for the audit, of each exec and connect, while seccomp holds the call. The agent can change the
// arguments after they are read, so it is Landlock that keeps other files from starting, and the empty network that
// keeps connections in.
class CallMonitor {
public:
    CallMonitor(Fd notifications, const ChannelToProxy& proxy, const SandboxPlan& plan, Fd rename_log);

    [[nodiscard]] int fd() const { return notifications_.get(); }
    void handle_one();

private:
    // Each returns 0 to let the call go on, or the errno with which it fails because it cannot be put on record.
    int on_exec(const seccomp_notif& call);
    int on_connect(const seccomp_notif& call) const;
    int report(const proxy::FromInit& attempt) const;

    // `arguments` each end in a zero byte. For a script, this goes on to its interpreter.
    int on_program(const seccomp_notif& call, const std::string& path, const std::string& arguments, int depth);

    Fd notifications_;
    const ChannelToProxy& proxy_;
    const SandboxPlan& plan_;
    AllowedPrograms allowed_;
    OverlayCalls overlay_calls_;
    bool seen_command_ = false;
};

}  // namespace cordon::sandbox
