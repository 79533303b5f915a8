#pragma once

#include <termios.h>

#include "base/fd.hpp"

namespace cordon::supervisor {

// Ties the caller's terminal to the agent's own. The caller's is raw meanwhile, so that every key, Ctrl-C and Ctrl-Z
// among them, takes effect in the agent's.
class Terminal {
public:
    explicit Terminal(int master);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal() { give_back(); }

    void take();
    void give_back();
    void copy_size() const;
    [[nodiscard]] bool taken() const { return taken_; }

private:
    int master_;
    termios callers_{};
    bool taken_ = false;
};

}  // namespace cordon::supervisor
