#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include <optional>
#include "base/fd.hpp"
#include "proxy/capture/addresses.hpp"
#include "sandbox/init/allowed_programs.hpp"
#include "sandbox/init/browser_trust.hpp"
#include "sandbox/init/clues.hpp"
#include "sandbox/init/init.hpp"
#include "sandbox/init/overlay_calls.hpp"
#include "sandbox/plan/plan.hpp"

struct seccomp_notif;

namespace cordon::sandbox {

// Reports each exec and connect to the proxy, for the audit, while seccomp holds the call. The agent can change the
// arguments after they are read, so the real guards are Landlock for programs and the empty network for connections.
class CallMonitor {
public:
    CallMonitor(Fd notifications, const ChannelToProxy& proxy, const SandboxPlan& plan, proxy::CapturedPorts ports,
                Fd rename_log, Clues clues, BrowserTrust browser_trust);

    [[nodiscard]] int fd() const { return notifications_.get(); }
    void handle_one();

private:
    // Each returns 0 to let the call go on, or an errno to fail it with. A call that cannot be recorded fails.
    int on_exec(const seccomp_notif& call);

    int report(const proxy::FromInit& attempt) const;

    // Returns the call's result, as an errno or 0, or nothing to let it go on.
    [[nodiscard]] std::optional<int> on_connect(const seccomp_notif& call) const;
    // Each argument in `arguments` ends in a zero byte. For a script, this also checks and records its interpreter.
    int on_program(const seccomp_notif& call, const std::string& path, const std::string& arguments, int depth);

    Fd notifications_;
    const ChannelToProxy& proxy_;
    const SandboxPlan& plan_;
    proxy::CapturedPorts ports_;
    AllowedPrograms allowed_;
    OverlayCalls overlay_calls_;
    Clues clues_;
    BrowserTrust browser_trust_;
    bool seen_command_ = false;
};

}  // namespace cordon::sandbox
