#pragma once

#include <chrono>
#include <ctime>

namespace cordon::sandbox {

// While this object lives, the process gets SIGCONT after `first` and then every second. That wakes it even from
// SIGSTOP, so stopping it cannot suspend a time limit. SIGCONT must be blocked and read, or it may come only once.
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
