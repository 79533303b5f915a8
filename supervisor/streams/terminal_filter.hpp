#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cordon::supervisor {

// Lets only text and the sequences that draw through to a terminal. The agent therefore cannot write to the clipboard,
// a file or the window's title, nor make the terminal send text as if it were typed.
class TerminalFilter {
public:
    // An agent that has the keyboard may also choose how keys are reported, and ask where the cursor is and what the
    // terminal can do. Those answers are numbers, and go to the agent.
    explicit TerminalFilter(bool agent_has_keyboard) : agent_has_keyboard_(agent_has_keyboard) {}

    // An unfinished sequence waits for the next piece.
    void pass(std::string& piece);

private:
    enum class State : std::uint8_t { text, character, escape, control, string };

    void take(unsigned char byte, std::string& out);
    void take_text(unsigned char byte, std::string& out);
    void take_escape(unsigned char byte, std::string& out);
    [[nodiscard]] bool allows_control(std::string_view parameters, char final) const;

    bool agent_has_keyboard_;
    State state_ = State::text;
    std::string pending_;
};

}  // namespace cordon::supervisor
