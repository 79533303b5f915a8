#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/fd.hpp"
#include "proxy/proxy.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/sandbox/allowed_programs.hpp"
#include "supervisor/sandbox/overlay_calls.hpp"

struct seccomp_notif;

namespace cordon::supervisor {

// Tells the proxy, for the audit, of each exec and connect, while seccomp holds the call. The agent can change the
// arguments after they are read, so it is Landlock that keeps other files from starting, and the empty network that
// keeps connections in.
class Witness {
public:
    Witness(Fd notifications, int sightings, const SandboxPlan& plan, Fd rename_log);

    [[nodiscard]] int fd() const { return notifications_.get(); }
    void handle_one();

private:
    // Each returns 0 to let the call go on, or the errno with which it fails because it cannot be put on record.
    int see_exec(const seccomp_notif& call);
    int see_connect(const seccomp_notif& call) const;
    int report(proxy::Sighting::Kind kind, std::string_view text, std::uint16_t port = 0) const;

    // `arguments` each end in a zero byte. For a script, this goes on to its interpreter.
    int see_program(const seccomp_notif& call, const std::string& path, const std::string& arguments, int depth);

    Fd notifications_;
    int sightings_;
    const SandboxPlan& plan_;
    AllowedPrograms allowed_;
    OverlayCalls overlay_calls_;
    bool seen_command_ = false;
};

}  // namespace cordon::supervisor
