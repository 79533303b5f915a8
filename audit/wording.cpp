#include "audit/wording.hpp"

#include <fmt/core.h>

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
    return shell_word(cure.substr(0, blank)) + " " + shell_word(cure.substr(blank + 1));
}

}  // namespace cordon::audit
