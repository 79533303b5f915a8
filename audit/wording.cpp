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

std::string shell_word(std::string_view text) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-";
    if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string(text);
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return word + "'";
}

std::string safe_to_paste(std::string_view cure) {
    const std::size_t blank = cure.find(' ');
    if (!cure.starts_with("--") || blank == std::string_view::npos) return std::string(cure);
    // A tool's cure can be several options, none with a blank in its value. Any other is one option and its value.
    const bool several = cure.starts_with("--allow-tool ") || cure.starts_with("--mode ");
    const auto words = several ? split(cure, ' ') : std::vector{cure.substr(0, blank), cure.substr(blank + 1)};
    std::vector<std::string> quoted;
    for (const std::string_view word : words) quoted.push_back(shell_word(word));
    return join(quoted, " ");
}

std::string inert_json(std::string_view ascii) {
    std::string text;
    for (const char letter : ascii) {
        if (letter == '[' && text.ends_with("##")) {
            text += "\\u005b";
        } else {
            text += letter;
        }
    }
    return text + "\n";
}

}  // namespace cordon::audit
