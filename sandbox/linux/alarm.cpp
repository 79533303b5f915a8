#include "sandbox/linux/alarm.hpp"

#include <csignal>

#include "base/error.hpp"

namespace cordon::sandbox {

WakeUpCall::WakeUpCall(std::chrono::milliseconds first) {
    sigevent event{.sigev_signo = SIGCONT, .sigev_notify = SIGEV_SIGNAL};
    check(::timer_create(CLOCK_MONOTONIC, &event, &timer_), "cannot set the time limit");
    const itimerspec times{{1, 0}, {first.count() / 1000, first.count() % 1000 * 1'000'000}};
    check(::timer_settime(timer_, 0, &times, nullptr), "cannot set the time limit");
}

}  // namespace cordon::sandbox
