#pragma once

#include <string_view>
#include "bot/commands/table.hpp"

namespace cordon::bot {

enum class Reading {
    talk,  // no order: there is no command's name, or it is used as an ordinary word
    order,
    question,  // it would be an order, but asks something
    unclear,
};

struct Phrase {
    Reading reading = Reading::talk;
    const CommandSpec* command = nullptr;
    std::string_view request;
};

// Tells an order from talk about one, by the words on both sides of a mention.
Phrase read_phrase(std::string_view before, std::string_view after);
// Whether the text thanks or agrees, and asks for nothing.
bool is_only_thanks(std::string_view text);

bool continues_name(char letter);
// The text without any of `letters` at its start.
std::string_view after_any(std::string_view text, std::string_view letters);

}  // namespace cordon::bot
