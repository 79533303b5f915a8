#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "base/fd.hpp"
#include "proxy/proxy.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/sandbox/overlay_calls.hpp"

struct seccomp_notif;

namespace cordon::supervisor {

// Tells the proxy, for the audit, of each exec and connect, while seccomp holds the call. The agent can change the
// arguments after they are read, so this only records: Landlock and the empty network enforce.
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

    // The program itself or its interpreter, if the kernel is going to refuse either.
    [[nodiscard]] std::optional<std::string> first_refused(const Fd& program) const;
    [[nodiscard]] bool is_listed(const std::string& real) const;

    Fd notifications_;
    int sightings_;
    const SandboxPlan& plan_;
    std::set<std::string> allowed_;
    OverlayCalls overlay_calls_;
    bool seen_command_ = false;
};

}  // namespace cordon::supervisor
