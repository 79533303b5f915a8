#pragma once

#include <csignal>

#include "base/fd.hpp"

namespace cordon::supervisor {

// Blocks the signals that cordon handles or passes on, so that they can be read one by one from a descriptor.
class Signals {
public:
    Signals();
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;

    [[nodiscard]] int fd() const { return fd_.get(); }
    // Returns the next pending signal, or 0 if there is none.
    [[nodiscard]] int next() const;
    // Drops the pending signals and unblocks all of them, so that they have their usual effect again.
    void release() const;

private:
    sigset_t held_{};
    Fd fd_;
};

}  // namespace cordon::supervisor
