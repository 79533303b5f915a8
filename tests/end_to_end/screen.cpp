#include "tests/end_to_end/screen.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

namespace cordon::test {

Screen::Screen(const Scene& scene) : master_(open_file("/dev/ptmx", O_RDWR | O_NOCTTY)) {
    ::unlockpt(master_.get());
    const Fd terminal(
        check(::ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a terminal"));
    resize(40, 100);
    Command shell = scene.command({"setsid", "--ctty", "bash", "--norc", "--noediting", "-i"});
    shell.environment.insert({{"PS1", "outside> "}, {"TERM", "xterm"}, {"HISTFILE", "/dev/null"}});
    shell_.emplace(shell, Streams{terminal.get(), terminal.get(), terminal.get()});
    wait_for("outside> ");
}

void Screen::type(std::string_view keys) const {
    write_all(master_.get(), keys, "the terminal");
}

void Screen::wait_for(std::string_view text) {
    while (seen_.find(text, from_) == std::string::npos) {
        pollfd readable{master_.get(), POLLIN};
        std::array<char, 4096> chunk{};
        const ssize_t count = ::poll(&readable, 1, 30000) > 0 ? ::read(master_.get(), chunk.data(), chunk.size()) : 0;
        if (count <= 0) fail("the terminal never showed \"{}\", only: {}", text, printable(seen_));
        seen_.append(chunk.data(), count);
    }
    from_ = seen_.find(text, from_) + text.size();
}

void Screen::type_until(std::string_view keys, std::string_view text) {
    for (int tries = 0; tries < 60 && seen_.find(text, from_) == std::string::npos; ++tries) {
        type(keys);
        ::poll(nullptr, 0, 500);
        std::array<char, 4096> chunk{};
        for (ssize_t count = 0;
             is_readable(master_.get()) && (count = ::read(master_.get(), chunk.data(), chunk.size())) > 0;)
            seen_.append(chunk.data(), count);
    }
    wait_for(text);
}

void Screen::resize(unsigned short rows, unsigned short columns) const {
    const winsize size{rows, columns};
    check(::ioctl(master_.get(), TIOCSWINSZ, &size), "cannot resize the terminal");
}

}  // namespace cordon::test
