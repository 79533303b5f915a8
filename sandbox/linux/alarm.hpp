#pragma once

#include <chrono>
#include <ctime>

namespace cordon::sandbox {

// From `first` on, and while this lives, this process gets SIGCONT every second. That wakes it even from SIGSTOP, so
// that stopping it cannot suspend a time limit. The signal must be blocked and read, or it may come only once.
class WakeUpCall {
public:
    explicit WakeUpCall(std::chrono::milliseconds first);
    WakeUpCall(const WakeUpCall&) = delete;
    WakeUpCall& operator=(const WakeUpCall&) = delete;
    ~WakeUpCall() { ::timer_delete(timer_); }

private:
    timer_t timer_{};
};

}  // namespace cordon::sandbox
