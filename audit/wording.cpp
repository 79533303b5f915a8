#include "audit/wording.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace cordon::audit {

std::string shortened(std::string_view text, std::size_t limit) {
    if (text.size() <= limit) return std::string(text);
    while (limit > 0 && (text[limit] & 0xc0) == 0x80) --limit;
    return std::string(text.substr(0, limit)) + "...";
}

std::string dollars(double amount) {
    return fmt::format("${:.{}f}", amount, amount > 0 && amount < 1 ? 4 : 2);
}

std::string inert_json(std::string_view ascii) {
    std::string text;
    for (const char letter : ascii) {
        if (letter == '[' && ends_in_runner_marker(text)) {
            text += "\\u005b";
        } else {
            text += letter;
        }
    }
    return text + "\n";
}

}  // namespace cordon::audit
