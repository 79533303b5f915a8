#include "workspace/patch/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "base/text.hpp"

namespace cordon::workspace {
namespace {

constexpr std::string_view no_file = "/dev/null";
constexpr std::string_view escaped_letters = "\a\b\t\n\v\f\r\"\\";
constexpr std::string_view escape_names = "abtnvfr\"\\";

// Quotes a name as git does: as a C string, if any of its bytes needs an escape.
std::string quoted_name(std::string_view side, std::string_view path) {
    std::string text(side);
    for (const char letter : path) {
        const auto byte = static_cast<unsigned char>(letter);
        if (const auto escape = escaped_letters.find(letter); escape != std::string_view::npos) {
            text += {'\\', escape_names[escape]};
        } else if (byte < 0x20 || byte >= 0x7f) {
            text += fmt::format("\\{:03o}", byte);
        } else {
            text += letter;
        }
    }
    return text.size() == side.size() + path.size() ? text : '"' + text + '"';
}

}  // namespace

std::string unquoted_name(std::string_view text) {
    if (text.size() < 2 || !text.starts_with('"')) return std::string(text);
    text = text.substr(1, text.size() - 2);
    std::string name;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\\' || at + 1 == text.size()) {
            name += text[at];
        } else if (const auto escape = escape_names.find(text[++at]); escape != std::string_view::npos) {
            name += escaped_letters[escape];
        } else {
            const std::string_view digits = text.substr(at, 3);
            unsigned byte = 0;
            std::from_chars(digits.data(), digits.data() + digits.size(), byte, 8);
            name += static_cast<char>(byte);
            at += 2;
        }
    }
    return name;
}

std::string both_names(std::string_view path) {
    return quoted_name("a/", path) + ' ' + quoted_name("b/", path);
}

// Git adds a tab after a name that contains a space.
std::string side_name(std::string_view side, std::string_view path, FileMode mode) {
    if (mode == FileMode::absent) return std::string(no_file);
    return quoted_name(side, path) + (contains(path, " ") ? "\t" : "");
}

std::string noted_name(std::string_view path) {
    const std::string name = quoted_name("", path);
    return name == path ? '"' + name + '"' : name;
}

bool is_clean_path(std::string_view path) {
    return path.find('\0') == std::string_view::npos &&
           std::ranges::none_of(split(path, '/'), [](std::string_view name) {
               return name.empty() || name == "." || name == ".." || name.size() > NAME_MAX;
           });
}

}  // namespace cordon::workspace
