#include "base/text.hpp"

#include <fmt/core.h>

#include <array>
#include <optional>

namespace cordon {
namespace {

struct CodePoint {
    char32_t value;
    std::size_t length;
};

std::optional<CodePoint> first_code_point(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes.front());
    if (lead < 0x80) return CodePoint{lead, 1};
    const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || bytes.size() < length) return std::nullopt;
    char32_t value = lead & (0xffU >> (length + 1));
    for (const char next : bytes.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80) return std::nullopt;
        value = value << 6 | (next & 0x3f);
    }
    constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
    if (value < least.at(length) || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)) return std::nullopt;
    return CodePoint{value, length};
}

bool steers_display(char32_t point) {
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == 0x61c || point == 0x200e || point == 0x200f ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

template <typename Predicate>
std::string escape_where(std::string_view bytes, Predicate must_escape) {
    std::string text;
    text.reserve(bytes.size());
    while (!bytes.empty()) {
        const auto point = first_code_point(bytes);
        const std::string_view piece = bytes.substr(0, point ? point->length : 1);
        if (point && !must_escape(point->value, text)) {
            text += piece;
        } else {
            for (const char byte : piece) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
        }
        bytes.remove_prefix(piece.size());
    }
    return text;
}

}  // namespace

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string_view without_bom(std::string_view text) {
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (;;) {
        const auto end = text.find(separator);
        pieces.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return pieces;
        text.remove_prefix(end + 1);
    }
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string text;
    for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) text += separator;
        text += piece;
    }
    return text;
}

std::string valid_utf8(std::string_view bytes) {
    return escape_where(bytes, [](char32_t, const std::string&) { return false; });
}

bool ends_in_runner_marker(std::string_view text) {
    return text.ends_with("##") || (text.size() >= 5 && lower(text.substr(text.size() - 5)) == "##vso");
}

std::string printable(std::string_view bytes) {
    return escape_where(bytes, [](char32_t point, const std::string& before) {
        return steers_display(point) || (point == '[' && ends_in_runner_marker(before));
    });
}

std::string first_few(std::vector<std::string> items, std::uint64_t total) {
    constexpr std::size_t most_listed = 5;
    total = std::max<std::uint64_t>(total, items.size());
    items.resize(std::min(items.size(), most_listed));
    return join(items, ", ") + (total > items.size() ? fmt::format(" and {} more", total - items.size()) : "");
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view text) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-";
    if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string(text);
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return word + "'";
}

std::string hexadecimal(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text(2 * bytes.size(), '\0');
    for (std::size_t at = 0; const unsigned char byte : bytes) {
        text[at++] = digits[byte >> 4];
        text[at++] = digits[byte & 15];
    }
    return text;
}

std::string human_bytes(std::uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
    double size = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
    return fmt::format("{:.1f} {}", size, units.at(unit));
}

bool is_word_in(std::string_view list, std::string_view word) {
    for (auto at = list.find(word); !word.empty() && at != std::string_view::npos; at = list.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return !contains(word, " ");
    }
    return false;
}

}  // namespace cordon
