#pragma once

#include <cstdint>

#include "audit/log.hpp"
#include "base/screen.hpp"
#include "policy/rules/phases.hpp"

namespace cordon::proxy {

// Writes the proxy's records to the audit log. It masks secrets in them, and stops the run when the log is full.
class Recorder {
public:
    Recorder(audit::Log& log, const Screen& screen, std::uint64_t largest_log, policy::Phase phase)
        : log_(log), screen_(screen), largest_log_(largest_log), phase_(phase) {}

    // Returns the record's seq.
    std::uint64_t add(audit::Record record);

private:
    void check_size();

    audit::Log& log_;
    const Screen& screen_;
    std::uint64_t largest_log_;
    policy::Phase phase_;
    bool full_ = false;
};

}  // namespace cordon::proxy
