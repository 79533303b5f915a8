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
// in JSON. Once all secrets are added, threads can share one Screen.
class Screen {
public:
    // Shorter values are ignored, because they would match innocent text.
    static constexpr std::size_t shortest = 8;

    // `of_files` also finds what files may hold but services do not echo: hexadecimal, UTF-16, lower case, XML
    // entities, quotes as a shell escapes them, and double base64.
    enum class Spellings : std::uint8_t { of_services, of_files };

    explicit Screen(Spellings spellings = Spellings::of_services) : spellings_(spellings) {}
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;

    // `is_public` is called once, when the value is first found. If it returns true, the value is never reported.
    void add(const std::string& name, std::string_view value, std::function<bool()> is_public = {});
    void for_each(const std::function<void(const std::string& name, std::string_view value)>& visit) const;
    [[nodiscard]] bool empty() const { return forms_.empty(); }
    // The most bytes of text that one secret can take up, in its longest encoding.
    [[nodiscard]] std::size_t longest_match() const;

    struct Hit {
        std::size_t start = 0;
        std::size_t length = 0;
        const std::string* name = nullptr;
    };
    // The name of a secret in `text`, or empty.
    [[nodiscard]] std::string find(std::string_view text) const;
    // Returns the hits in the order in which they start. They may overlap.
    [[nodiscard]] std::vector<Hit> find_all(std::string_view text) const;
    // Overwrites each secret with asterisks, keeping length and line breaks, and adds its name to `found`.
    void mask(std::string& text, SecretNames& found) const;
    [[nodiscard]] std::string masked(std::string text) const;

    // Returns how many bytes at the end of `text` could be the start of a secret. Only its first three characters are
    // compared, or an agent that can make an upstream pause could guess the secret byte by byte from what is held back.
    [[nodiscard]] std::size_t possible_prefix_length(std::string_view text) const;
    // Returns how many bytes at the end of `text` match the start of a secret, if at least `least` characters match.
    [[nodiscard]] std::size_t matched_prefix_length(std::string_view text, std::size_t least) const;

private:
    struct Entry {
        std::string name;
        Secret value;
        std::function<bool()> is_public;
        mutable std::once_flag asked;
        mutable bool counts = true;
    };
    // One encoding of a secret, such as its base64. In text, any character of a form may also be escaped.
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
    std::array<std::vector<const Form*>, 256> forms_by_start_;  // indexed by the first byte, plain or escaped
    std::bitset<1 << 18> fragments_;                            // the hash of each four-byte run in any form
    std::bitset<1 << 16> openings_;  // each pair of bytes that can start a form, plain or escaped
    std::array<bool, 256> alphabet_{};
    std::size_t shortest_form_ = std::string::npos;
    std::size_t longest_form_ = 0;
};

// The end of one piece, which is screened again with the next. It is kept as it came, since a secret that ends there
// may be the start of a longer one.
class Overlap {
public:
    explicit Overlap(const Screen& screen) : screen_(screen) {}

    [[nodiscard]] const std::string& text() const { return plain_; }
    // Masks `text`, which starts with this overlap, and makes its last `kept` bytes the next overlap.
    void mask(std::string& text, std::size_t kept, SecretNames& found);

private:
    const Screen& screen_;
    std::string plain_;
    std::string masked_;
};

// Screens a body that arrives in pieces. What it holds back depends only on a secret's first three characters, because
// the agent can see how much has been passed on.
class BodyScreen {
public:
    explicit BodyScreen(const Screen& screen) : screen_(screen) {}

    // Leaves in `piece` what may be passed on now.
    void pass(std::string& piece, bool last, SecretNames& found);

private:
    const Screen& screen_;
    Overlap held_{screen_};
    std::string recent_;  // the last bytes received, whether held back or not
};

// Screens a stream that someone may be waiting on, so it holds bytes back only once four characters of a secret match.
// If a secret is split between two pieces, its first three characters can therefore get through.
class StreamScreen {
public:
    explicit StreamScreen(const Screen& screen) : screen_(screen) {}

    // Leaves in `piece` what may be passed on now. With `all`, nothing is held back, but if a secret has begun, the
    // rest of it is still masked when it arrives.
    void pass(std::string& piece, bool all, SecretNames& found);
    [[nodiscard]] bool holds_some() const { return passed_ < tail_.text().size(); }

private:
    const Screen& screen_;
    Overlap tail_{screen_};   // the last bytes, if they match the start of a secret
    std::size_t passed_ = 0;  // how many bytes of `tail_` were already passed on
};

}  // namespace cordon
