#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.hpp"

namespace cordon {

using SecretNames = std::set<std::string>;

// Finds secrets in text: plain or in base64 at any offset, with any of their characters percent-encoded or escaped as
// in JSON. Threads can share one.
class Screen {
public:
    // A shorter value would turn up in innocent text.
    static constexpr std::size_t shortest = 8;

    // Files and programs also write secrets in hexadecimal, UTF-16 or lower case, which services do not echo them in.
    enum class Spellings : std::uint8_t { of_services, of_files };

    explicit Screen(Spellings spellings = Spellings::of_services) : spellings_(spellings) {}
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;

    // `is_public` is asked once, when the value is first found. If it says yes, the value is no secret after all.
    void add(const std::string& name, std::string_view value, std::function<bool()> is_public = {});
    void for_each(const std::function<void(const std::string& name, std::string_view value)>& visit) const;
    [[nodiscard]] bool empty() const { return forms_.empty(); }
    // The most bytes that one secret can take up.
    [[nodiscard]] std::size_t reach() const;

    struct Hit {
        std::size_t start = 0;
        std::size_t length = 0;
        const std::string* name = nullptr;
    };
    // The name of a secret in `text`, or empty.
    [[nodiscard]] std::string find(std::string_view text) const;
    // In the order of their starts. They may overlap.
    [[nodiscard]] std::vector<Hit> find_all(std::string_view text) const;
    // Overwrites them with asterisks, so lengths and framing stay as they are.
    void mask(std::string& text, SecretNames& found) const;
    [[nodiscard]] std::string masked(std::string text) const;

    // How many of the last bytes could be the start of a secret. Only a secret's first three characters play a part:
    // otherwise an agent that can make an upstream pause could guess one a byte at a time.
    [[nodiscard]] std::size_t unsettled(std::string_view text) const;
    // How many of the last bytes really are the start of one, of at least `least` characters.
    [[nodiscard]] std::size_t begun(std::string_view text, std::size_t least) const;

private:
    struct Entry {
        std::string name;
        Secret value;
        std::function<bool()> is_public;
        mutable std::once_flag asked;
        mutable bool counts = true;
    };
    struct Form {
        const Entry* entry;
        Secret text;
        bool wraps = false;  // base64 and hexadecimal are often broken into lines
    };

    void add_form(Secret text, bool wraps);
    [[nodiscard]] bool suspicious(const char* four_bytes) const;
    [[nodiscard]] Hit hit_at(std::string_view text, std::size_t start) const;
    [[nodiscard]] Hit next_hit(std::string_view text, std::size_t from) const;
    [[nodiscard]] std::size_t trailing_word(std::string_view text) const;

    Spellings spellings_;
    std::deque<Entry> entries_;
    std::deque<Form> forms_;
    std::array<std::vector<const Form*>, 256> forms_by_start_;  // by the byte that a spelling of them can start with
    std::bitset<1 << 18> fragments_;                            // a hash of every four bytes in a row of every form
    std::bitset<1 << 16> openings_;  // every two bytes that a spelling of a form can start with
    std::array<bool, 256> alphabet_{};
    std::size_t shortest_form_ = std::string::npos;
    std::size_t longest_form_ = 0;
};

// Screens one body that arrives in pieces, where the agent can see how much of it has been passed on.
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

// Screens a stream that someone may be waiting on, so it holds back only what is well on its way to being a secret.
// Of one that is split between two pieces, the first three characters can get through.
class StreamScreen {
public:
    explicit StreamScreen(const Screen& screen) : screen_(screen) {}

    // Leaves in `piece` what may be passed on now. With `all`, that is everything, and the rest of a secret that has
    // begun is still found later.
    void pass(std::string& piece, bool all, SecretNames& found);
    [[nodiscard]] bool holds_some() const { return passed_ < tail_.size(); }

private:
    const Screen& screen_;
    std::string tail_;        // the start of a secret, perhaps
    std::size_t passed_ = 0;  // how much of that has gone out
};

}  // namespace cordon
