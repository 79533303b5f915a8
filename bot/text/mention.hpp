#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon::bot {

struct Call {
    std::string command;  // the command's name, never an alias
    std::string request;
    bool deep = false;
};

// The command in a comment: "/COMMAND" at its start, or "@MENTION COMMAND" outside code and quotes. Any other mention
// is a question, unless it only says thanks. Words that may or may not be an order give `clarify`, with that command.
std::optional<Call> find_call(std::string_view body, std::string_view mention);

// Takes --deep and enclosing triple quotes off the text after a command.
Call make_call(std::string_view command, std::string_view text);

}  // namespace cordon::bot
