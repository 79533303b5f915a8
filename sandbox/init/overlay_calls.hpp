#pragma once

#include <ctime>
#include <string>

#include "base/fd.hpp"

struct seccomp_notif;

namespace cordon::sandbox {

// Handles the calls that work differently on an overlay, or that matter for the patch. This is not a security check: an
// agent that deceives it only harms its own work.
class OverlayCalls {
public:
    // `rename_log` is empty unless the run makes a patch.
    explicit OverlayCalls(Fd rename_log);

    // Returns true if the call is to succeed without reaching the kernel.
    bool handle(const seccomp_notif& call);

private:
    void prepare_rename(const seccomp_notif& call);
    void log_rename(const std::string& from, const std::string& to);
    [[nodiscard]] bool touches_old_git_object(const seccomp_notif& call) const;

    Fd rename_log_;
    std::size_t logged_bytes_ = 0;
    timespec started_{};
};

}  // namespace cordon::sandbox
