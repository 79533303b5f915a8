#include "supervisor/operator.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace cordon::supervisor {

bool is_cancellation(int signal_number) {
    return signal_number == SIGINT || signal_number == SIGTERM || signal_number == SIGHUP || signal_number == SIGQUIT;
}

Ending cancelled_by(int signal_number) {
    return {outcome::cancelled, 128 + signal_number, fmt::format("cancelled by SIG{}", ::sigabbrev_np(signal_number))};
}

Ending caller_died() {
    return {outcome::cancelled, exit_status::killed, "stopped because the caller died"};
}

std::optional<int> next_signal_from(const ChannelToCaller& caller) {
    const auto message = caller.receive();
    return message ? std::optional(std::get<sandbox::PassSignal>(*message).number) : std::nullopt;
}

std::optional<Ending> pending_cancellation(const Operator& person) {
    while (const int number = person.signals.next()) {
        if (is_cancellation(number)) return cancelled_by(number);
    }
    while (person.caller != nullptr && is_readable(person.caller->fd())) {
        const auto number = next_signal_from(*person.caller);
        if (!number) return caller_died();
        if (is_cancellation(*number)) return cancelled_by(*number);
    }
    return std::nullopt;
}

std::variant<std::string, Ending> read_typed_line(const Operator& person) {
    std::string line;
    for (;;) {
        const int caller = person.caller != nullptr ? person.caller->fd() : -1;
        std::array<pollfd, 3> waiting{{{STDIN_FILENO, POLLIN}, {person.signals.fd(), POLLIN}, {caller, POLLIN}}};
        ::poll(waiting.data(), waiting.size(), -1);
        if (auto cancelled = pending_cancellation(person)) return *cancelled;
        if (waiting[0].revents == 0) continue;
        char letter = 0;
        if (::read(STDIN_FILENO, &letter, 1) != 1) return "";
        if (letter == '\n' || letter == '\r') return line;
        line += letter;
    }
}

}  // namespace cordon::supervisor
