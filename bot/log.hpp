#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string_view>

#include "base/json.hpp"
#include "base/text.hpp"
#include "bot/text/replace.hpp"

namespace cordon::bot {

// Prints one line on standard error, in a form that the Actions runner cannot take for a command.
inline void tell(std::string_view sentence) {
    fmt::print(stderr, "cordon-bot: {}\n", printable(sentence));
}

// Prints one line on standard output. "##[" is escaped, since the runner obeys it even inside a JSON string.
inline void print_json(const Json& value) {
    fmt::print("{}\n", replaced(value.dump(), "##[", "##\\u005b"));
}

}  // namespace cordon::bot
