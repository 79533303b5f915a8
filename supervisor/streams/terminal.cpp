#include "supervisor/streams/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.hpp"

namespace cordon::supervisor {

Terminal::Terminal(int master) : master_(master) {
    check(::tcgetattr(STDIN_FILENO, &callers_), "cannot read the terminal's settings");
    check(::tcsetattr(master_, TCSANOW, &callers_), "cannot set up the agent's terminal");
    take();
}

void Terminal::take() {
    termios raw = callers_;
    ::cfmakeraw(&raw);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    taken_ = true;
    copy_size();
}

void Terminal::give_back() {
    if (!std::exchange(taken_, false)) return;
    // The agent can print queries that a terminal answers as if typed; unread input must not reach the caller's shell.
    ::tcflush(STDIN_FILENO, TCIFLUSH);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &callers_);
}

void Terminal::copy_size() const {
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) ::ioctl(master_, TIOCSWINSZ, &size);
}

}  // namespace cordon::supervisor
