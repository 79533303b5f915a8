#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// Reads the files that operators write: JSON with comments and trailing commas. Every mistake, in the syntax or in
// what a value says, throws an Error of the form "FILE:LINE:COLUMN: cause".
namespace cordon::policy {

inline constexpr std::size_t max_settings_bytes = 1U << 20;
inline constexpr std::size_t max_settings_depth = 16;

// One value in such a file. Each accessor throws if the value is of another kind.
class Setting {
public:
    enum class Kind : std::uint8_t { null, boolean, number, text, list, object };

    // `file` is for messages. Duplicate keys, and text past the limits above, are refused.
    static Setting parse(std::string_view text, std::string_view file);

    [[nodiscard]] bool is(Kind kind) const { return kind_ == kind; }
    // The key of this value. For an item of a list, it is the key of the list.
    [[nodiscard]] const std::string& key() const { return key_; }

    [[nodiscard]] bool boolean() const;
    [[nodiscard]] double number() const;
    [[nodiscard]] std::uint64_t integer(std::uint64_t least, std::uint64_t most) const;
    [[nodiscard]] const std::string& text() const;
    // Text that must be one of `words`.
    [[nodiscard]] const std::string& one_of(std::span<const std::string_view> words) const;
    [[nodiscard]] const std::vector<Setting>& items() const;
    [[nodiscard]] std::vector<std::string> texts() const;
    [[nodiscard]] const std::vector<Setting>& members() const;
    // Null if this object has no such key.
    [[nodiscard]] const Setting* find(std::string_view key) const;

    // Refuses any other key in this object, naming the nearest valid one.
    void allow_keys(std::span<const std::string_view> keys) const;
    void allow_keys(std::initializer_list<std::string_view> keys) const { allow_keys({keys.begin(), keys.size()}); }

    [[noreturn]] void reject(std::string_view cause) const;
    // Calls `action()`, and adds this value's file, line and column to any Error that it throws.
    template <typename Function>
    auto located(Function action) const {
        try {
            return action();
        } catch (const Error& error) {
            reject(error.what());
        }
    }
    // Calls `interpret(text())`, and adds the position to any Error as located() does.
    template <typename Function>
    auto read_with(Function interpret) const {
        const std::string& value = text();
        return located([&] { return interpret(value); });
    }

private:
    class Builder;
    struct Place {
        std::uint32_t line = 1;
        std::uint32_t column = 1;  // in characters
    };

    void expect(Kind kind) const;
    [[noreturn]] void reject_at(Place place, std::string_view cause) const;

    Kind kind_ = Kind::null;
    bool is_item_ = false;
    Place place_;
    Place key_place_;
    std::shared_ptr<const std::string> file_;
    std::string key_;
    std::string text_;  // also holds a number or a boolean, as text
    std::vector<Setting> children_;
};

// Quotes text for a message, escaping control characters and cutting it short if it is long.
std::string in_quotes(std::string_view text);

// 'unknown WHAT "word"; did you mean "nearest"?', with all the choices if none is near.
std::string unknown_word(std::string_view what, std::string_view word, std::span<const std::string_view> choices);

}  // namespace cordon::policy
