#include "policy/config/jsonc.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.hpp"

namespace cordon::policy {
namespace {

constexpr std::size_t longest_quotation = 80;

std::string_view name_of_kind(Setting::Kind kind) {
    constexpr std::array<std::string_view, 6> names{"null",     "true or false", "a number",
                                                    "a string", "a list",        "an object"};
    return names.at(static_cast<std::size_t>(kind));
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)});
            diagonal = std::exchange(row[i], best);
        }
    }
    return row.back();
}

}  // namespace

std::string in_quotes(std::string_view text) {
    return '"' + printable(text.substr(0, longest_quotation)) + (text.size() > longest_quotation ? "...\"" : "\"");
}

std::string unknown_word(std::string_view what, std::string_view word, std::span<const std::string_view> choices) {
    const std::string typed = lower(word.substr(0, longest_quotation));
    // A word that contains a choice, or is part of one, counts as near: "timeout" for "time", say.
    const auto distance = [&](std::string_view choice) -> std::size_t {
        const bool overlaps = typed.size() > 2 && (contains(choice, typed) || contains(typed, choice));
        return std::min(edit_distance(typed, lower(choice)), overlaps ? 2 : longest_quotation);
    };
    const auto nearest = std::ranges::min_element(choices, {}, distance);
    if (nearest != choices.end() && distance(*nearest) <= std::max<std::size_t>(2, typed.size() / 3)) {
        return fmt::format("unknown {} {}; did you mean \"{}\"?", what, in_quotes(word), *nearest);
    }
    return fmt::format("unknown {} {}; the choices are {}", what, in_quotes(word),
                       join({choices.begin(), choices.end()}, ", "));
}

void Setting::reject_at(Place place, std::string_view cause) const {
    fail("{}:{}:{}: {}", printable(*file_), place.line, place.column, printable(cause));
}

void Setting::reject(std::string_view cause) const {
    reject_at(place_, cause);
}

void Setting::expect(Kind kind) const {
    if (is(kind)) return;
    const std::string subject = key_.empty() ? "the value" : (is_item_ ? "each item of " : "") + in_quotes(key_);
    reject(fmt::format("{} must be {}, not {}", subject, name_of_kind(kind),
                       is(Kind::boolean) ? text_ : name_of_kind(kind_)));
}

bool Setting::boolean() const {
    expect(Kind::boolean);
    return text_ == "true";
}

double Setting::number() const {
    expect(Kind::number);
    double value = 0;
    if (std::from_chars(text_.data(), text_.data() + text_.size(), value).ec != std::errc()) {
        reject("the number is out of range");
    }
    return value;
}

std::uint64_t Setting::integer(std::uint64_t least, std::uint64_t most) const {
    constexpr double exact_up_to = 1ULL << 53;
    const double value = number();
    if (value != std::floor(value) || value < static_cast<double>(least) ||
        value > std::min(static_cast<double>(most), exact_up_to)) {
        reject(fmt::format("{} must be a whole number from {} to {}", in_quotes(key_), least, most));
    }
    return static_cast<std::uint64_t>(value);
}

const std::string& Setting::text() const {
    expect(Kind::text);
    // The kernel would cut a name or path short at the zero byte.
    if (text_.find('\0') != std::string::npos) reject("a string cannot hold \\u0000");
    return text_;
}

const std::string& Setting::one_of(std::span<const std::string_view> words) const {
    if (std::ranges::find(words, text()) == words.end()) reject(unknown_word(key_, text_, words));
    return text_;
}

const std::vector<Setting>& Setting::items() const {
    expect(Kind::list);
    return children_;
}

std::vector<std::string> Setting::texts() const {
    std::vector<std::string> values;
    for (const Setting& item : items()) values.push_back(item.text());
    return values;
}

const std::vector<Setting>& Setting::members() const {
    expect(Kind::object);
    return children_;
}

const Setting* Setting::find(std::string_view key) const {
    const auto found = std::ranges::find(members(), key, &Setting::key_);
    return found == children_.end() ? nullptr : &*found;
}

void Setting::allow_keys(std::span<const std::string_view> keys) const {
    for (const Setting& member : members()) {
        if (std::ranges::find(keys, member.key_) != keys.end()) continue;
        reject_at(member.key_place_, unknown_word("key", member.key_, keys));
    }
}

}  // namespace cordon::policy
