#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.hpp"

namespace cordon::proxy {

using SecretNames = std::set<std::string>;

// Finds tokens in text: plain or in base64 at any offset, with any of their characters percent-encoded or escaped as in
// JSON. It overwrites them with asterisks, so lengths and framing stay as they are.
class Screen {
public:
    // A shorter value would turn up in innocent text.
    static constexpr std::size_t shortest = 8;

    Screen() = default;
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    void add(const std::string& name, std::string_view token);

    // The name of a token in `text`, or empty.
    [[nodiscard]] std::string find(std::string_view text) const;
    void mask(std::string& text, SecretNames& found) const;
    // How many of the last bytes could be the start of a token. Only a token's first three characters play a part:
    // otherwise an agent that can make an upstream pause could guess a token one byte at a time.
    [[nodiscard]] std::size_t unsettled(std::string_view text) const;

private:
    struct Form {
        std::string name;
        Secret text;
        bool wraps = false;  // base64 is often broken into lines
    };
    struct Hit {
        std::size_t start = 0;
        std::size_t length = 0;
        const Form* form = nullptr;
    };

    void add_form(const std::string& name, std::string_view text, bool wraps);
    [[nodiscard]] bool suspicious(const char* four_bytes) const;
    [[nodiscard]] Hit hit_at(std::string_view text, std::size_t start) const;
    [[nodiscard]] Hit next_hit(std::string_view text, std::size_t from) const;
    [[nodiscard]] std::size_t trailing_word(std::string_view text) const;

    std::vector<Form> forms_;
    std::bitset<1 << 16> fragments_;  // a hash of every four bytes in a row of every form
    std::array<bool, 256> starts_{};
    std::array<bool, 256> alphabet_{};
    std::size_t shortest_form_ = std::string::npos;
    std::size_t longest_form_ = 0;
};

// Screens one body that arrives in pieces.
class BodyScreen {
public:
    explicit BodyScreen(const Screen& screen) : screen_(screen) {}

    // Leaves in `piece` what may be passed on now.
    void pass(std::string& piece, bool last, SecretNames& found);

private:
    const Screen& screen_;
    std::string held_;
    std::string recent_;  // the last line or so, held or not
};

}  // namespace cordon::proxy
