#include "supervisor/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.hpp"

namespace cordon::supervisor {

Signals::Signals() {
    sigemptyset(&held_);
    // With SIGTTIN blocked, a background run's read from the terminal fails instead of stopping the process.
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP, SIGCONT, SIGTTIN}) {
        struct sigaction current{};
        ::sigaction(number, nullptr, &current);
        if (number != SIGHUP || current.sa_handler != SIG_IGN) sigaddset(&held_, number);  // nohup still works
    }
    ::sigprocmask(SIG_BLOCK, &held_, nullptr);
    fd_.reset(check(::signalfd(-1, &held_, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch for signals"));
}

int Signals::next() const {
    signalfd_siginfo signal{};
    return ::read(fd(), &signal, sizeof signal) == sizeof signal ? static_cast<int>(signal.ssi_signo) : 0;
}

void Signals::release() const {
    while (next() != 0) {
    }
    ::sigprocmask(SIG_UNBLOCK, &held_, nullptr);
}

}  // namespace cordon::supervisor
