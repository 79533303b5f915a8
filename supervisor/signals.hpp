#pragma once

#include <csignal>

#include "base/fd.hpp"

namespace cordon::supervisor {

// Holds back the signals that cordon passes on, so that they can be read in turn.
class Signals {
public:
    Signals();
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;

    [[nodiscard]] int fd() const { return fd_.get(); }
    // 0 if none is waiting.
    [[nodiscard]] int next() const;
    // From here on they end this process as usual. Those that are waiting are dropped.
    void release() const;

private:
    sigset_t held_{};
    Fd fd_;
};

}  // namespace cordon::supervisor
