#include "workspace/git/config.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

// The syntax is that of git-config(1).
class ConfigParser {
public:
    explicit ConfigParser(std::string_view text) : rest_(without_bom(text)) {}

    GitConfig parse() {
        while (config_.well_formed && !rest_.empty()) {
            const char letter = next();
            if (letter == '#' || letter == ';') {
                read_comment();
            } else if (letter == '[') {
                config_.well_formed = read_section();
            } else if (!is_blank(letter) && letter != '\n') {
                config_.well_formed = std::isalpha(static_cast<unsigned char>(letter)) != 0 && read_setting(letter);
            }
        }
        return std::move(config_);
    }

private:
    static bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }
    static bool is_name(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-'; }

    // The end of the text reads as the end of a line.
    char next() {
        if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
        if (rest_.empty()) return '\n';
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        return letter;
    }

    void read_comment() {
        for (char letter = next(); letter != '\n'; letter = next()) config_.comments += letter;
        config_.comments += '\n';
    }

    bool read_section() {
        std::string name;
        char letter = next();
        for (; is_name(letter) || letter == '.'; letter = next()) name += letter;
        name = lower(name);
        const auto dot = name.find('.');
        header_ = {.section = name.substr(0, dot)};
        if (dot != std::string::npos) header_.subsection = name.substr(dot + 1);
        if (header_.section.empty()) return false;
        if (!is_blank(letter)) return letter == ']';

        while (is_blank(letter)) letter = next();
        if (letter != '"') return false;
        header_.subsection = header_.subsection ? *header_.subsection + "." : "";
        for (letter = next(); letter != '"'; letter = next()) {
            if (letter == '\\') letter = next();
            if (letter == '\n') return false;
            *header_.subsection += letter;
        }
        return next() == ']';
    }

    bool read_setting(char letter) {
        // Each setting holds a copy of its section header, so a long header with many keys could fill memory.
        header_bytes_ += header_.section.size() + (header_.subsection ? header_.subsection->size() : 0);
        if (header_.section.empty() || header_bytes_ > limits::settings_bytes) return false;
        GitSetting setting = header_;
        for (; is_name(letter); letter = next()) setting.key += letter;
        setting.key = lower(setting.key);
        while (letter == ' ' || letter == '\t') letter = next();
        if (letter != '\n') {
            if (letter != '=') return false;
            setting.value = read_value();
            if (!setting.value) return false;
        }
        config_.settings.push_back(std::move(setting));
        return true;
    }

    std::optional<std::string> read_value() {
        constexpr std::string_view escapes = "tbn\\\"";
        constexpr std::string_view meanings = "\t\b\n\\\"";
        std::string value;
        std::string blanks;
        bool quoted = false;
        for (char letter = next(); letter != '\n'; letter = next()) {
            if (!quoted && is_blank(letter)) {
                if (!value.empty()) blanks += letter;
                continue;
            }
            if (!quoted && (letter == '#' || letter == ';')) {
                read_comment();
                break;
            }
            value += std::exchange(blanks, {});
            if (letter == '"') {
                quoted = !quoted;
            } else if (letter != '\\') {
                value += letter;
            } else if (letter = next(); letter != '\n') {
                if (escapes.find(letter) == std::string_view::npos) return std::nullopt;
                value += meanings[escapes.find(letter)];
            }
        }
        if (quoted) return std::nullopt;
        return value;
    }

    std::string_view rest_;
    GitSetting header_;
    std::size_t header_bytes_ = 0;
    GitConfig config_;
};

std::string config_quoted(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\' || letter == '\n') result += '\\';
        result += letter == '\n' ? 'n' : letter;
    }
    return result + '"';
}

}  // namespace

GitConfig GitConfig::parse(std::string_view text) {
    return ConfigParser(text).parse();
}

std::string GitConfig::format() const {
    std::string text;
    const GitSetting* previous = nullptr;
    for (const GitSetting& setting : settings) {
        if (previous == nullptr || previous->section != setting.section || previous->subsection != setting.subsection) {
            text +=
                "[" + setting.section + (setting.subsection ? " " + config_quoted(*setting.subsection) : "") + "]\n";
        }
        previous = &setting;
        text += "\t" + setting.key;
        if (const auto& value = setting.value) {
            const bool plain = value->find_first_of(" \t\r\n\"\\#;") == std::string::npos;
            text += " = " + (plain ? *value : config_quoted(*value));
        }
        text += '\n';
    }
    return text;
}

std::optional<std::string> GitConfig::get(std::string_view name) const {
    const auto last = std::find_if(settings.rbegin(), settings.rend(), [&](const GitSetting& setting) {
        return name.ends_with(setting.key) &&
               name == setting.section + (setting.subsection ? "." + *setting.subsection : "") + "." + setting.key;
    });
    if (last == settings.rend()) return std::nullopt;
    // Git reads a key with no value as true.
    return last->value.value_or("true");
}

}  // namespace cordon::workspace
