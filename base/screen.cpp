#include "base/screen.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <utility>

#include <nlohmann/json.hpp>
#include "base/secret_text.hpp"

namespace cordon {
namespace {

constexpr std::size_t fragment_length = 4;
constexpr std::size_t telltale_length = 3;
// The most bytes that one character can take: six for an escape such as "\u002f", and one to allow for line breaks.
constexpr std::size_t longest_spelling = 7;
constexpr std::size_t shortest_base64_line = 60;
constexpr std::string_view base64_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_=";

// The bytes that can start an escape or a line break.
constexpr auto escape_bytes = [] {
    std::array<bool, 256> table{};
    for (const char byte : std::string_view("%\\\r\n+")) table.at(byte) = true;
    return table;
}();

unsigned char byte_of(char character) {
    return static_cast<unsigned char>(character);
}

std::uint32_t fragment_hash(const char* four_bytes) {
    std::uint32_t value = 0;
    std::memcpy(&value, four_bytes, fragment_length);
    return value * 2654435761U >> 14;
}

std::size_t opening_of(char first, char second) {
    return byte_of(first) << 8U | byte_of(second);
}

bool is_hex_of(std::string_view digits, char wanted) {
    unsigned value = 0;
    const char* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, value, 16).ptr == end && value == byte_of(wanted);
}

// The length of the escape for `wanted` that starts `text`, or 0.
std::size_t escape_length(std::string_view text, char wanted) {
    if (text[0] == '+') return wanted == ' ' ? 1 : 0;
    if (text[0] == '%') return text.size() >= 3 && is_hex_of(text.substr(1, 2), wanted) ? 3 : 0;
    if (text[0] != '\\' || text.size() < 2) return 0;
    if (text[1] == 'u') return text.size() >= 6 && is_hex_of(text.substr(2, 4), wanted) ? 6 : 0;
    // JSON and shells put a backslash before punctuation.
    return text[1] == wanted && std::isalnum(byte_of(wanted)) == 0 ? 2 : 0;
}

std::size_t line_break_length(std::string_view text) {
    if (!escape_bytes[byte_of(text[0])]) return 0;
    for (const std::string_view line_break : {"\n", "\r\n", "\\n", "\\r\\n"}) {
        if (text.starts_with(line_break)) return line_break.size();
    }
    return 0;
}

struct Progress {
    std::size_t matched = 0;  // characters of the form
    std::size_t used = 0;     // bytes of the text
};

Progress follow_form(std::string_view text, std::string_view form, bool wraps) {
    if (text.starts_with(form)) return {form.size(), form.size()};
    Progress progress;
    for (const char wanted : form) {
        if (wraps && progress.used > 0 && progress.used < text.size()) {
            progress.used += line_break_length(text.substr(progress.used));
        }
        if (progress.used == text.size()) break;
        const std::size_t escape = escape_length(text.substr(progress.used), wanted);
        if (escape == 0 && text[progress.used] != wanted) break;
        progress.used += std::max<std::size_t>(escape, 1);
        ++progress.matched;
    }
    return progress;
}

// Whether the text is empty, or is only the beginning of an escape or a line break.
bool is_unfinished_escape(std::string_view text) {
    if (text.starts_with('%')) return text.size() < 3;
    if (text.starts_with("\\u")) return text.size() < 6;
    return text == "\r" || std::string_view("\\r\\").starts_with(text);
}

// Whether the text ends with a line break that no secret should span, so that a streamed event need not wait.
// A line that looks like wrapped base64 does not count.
bool ends_an_event(std::string_view text) {
    if (!text.ends_with('\n') && !text.ends_with('\r')) return false;
    text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
    return text.size() < shortest_base64_line ||
           text.find_first_not_of(base64_alphabet, text.size() - shortest_base64_line) != std::string_view::npos;
}

// Returns the value in base64 at each of the three possible alignments. Characters that also depend on the
// neighbouring bytes are left off.
std::vector<Secret> base64_forms(std::string_view value) {
    std::vector<Secret> forms;
    for (std::size_t offset = 0; offset < 3; ++offset) {
        const Secret encoded = base64(joined({std::string_view("..", offset), value}).reveal());
        const std::size_t first = (offset * 8 + 5) / 6;
        forms.emplace_back(encoded.reveal().substr(first, (offset + value.size()) * 8 / 6 - first));
    }
    return forms;
}

// Returns the value as JSON's writers spell it when they keep to ASCII. Some write the digits in capitals.
std::array<std::string, 2> json_forms(std::string_view value) {
    std::string small = nlohmann::json(value).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    small = small.substr(1, small.size() - 2);
    std::string capitals = small;
    for (std::size_t at = small.find('\\'); at != std::string::npos; at = small.find('\\', at + 2)) {
        for (std::size_t digit = at + 2; small[at + 1] == 'u' && digit < at + 6; ++digit)
            capitals[digit] = static_cast<char>(std::toupper(byte_of(small[digit])));
    }
    return {small, capitals};
}

// How XML and HTML write these characters, and how shells and YAML write a quote between single quotes.
struct Respelling {
    std::string_view special;
    std::array<std::string_view, 5> spellings;
};
constexpr std::array<Respelling, 10> respellings{{
    {"&<>", {"&amp;", "&lt;", "&gt;"}},
    {"&<>\"", {"&amp;", "&lt;", "&gt;", "&quot;"}},
    {"&<>\"'", {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"}},
    {"&<>\"'", {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"}},
    {"&<>\"'", {"&amp;", "&lt;", "&gt;", "&quot;", "&#039;"}},
    {"&<>\"'", {"&amp;", "&lt;", "&gt;", "&quot;", "&#x27;"}},
    {"&<>\"'", {"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"}},
    {"'", {R"('\'')"}},
    {"'", {R"('"'"')"}},
    {"'", {"''"}},
}};

}  // namespace

void Screen::add(const std::string& name, std::string_view value, std::function<bool()> is_public) {
    if (value.size() < shortest) return;
    Entry& entry = entries_.emplace_back();
    entry.name = name;
    entry.value = Secret(value);
    entry.is_public = std::move(is_public);
    add_form(Secret(value), false);
    for (const std::string& form : json_forms(value)) add_form(Secret(form), false);
    for (const Secret& encoded : base64_forms(value)) {
        add_form(Secret(encoded.reveal()), true);
        add_form(url_safe(encoded.reveal()), true);
        if (spellings_ != Spellings::of_files) continue;
        // A Kubernetes secret holds a Docker login in base64, which holds the token in base64.
        for (Secret& twice : base64_forms(encoded.reveal())) add_form(std::move(twice), true);
    }
    if (spellings_ == Spellings::of_files) {
        for (const auto& [special, spellings] : respellings) add_form(respelled(value, special, spellings), false);
        for (const char* digits : {"0123456789abcdef", "0123456789ABCDEF"})
            add_form(in_hexadecimal(value, digits), true);
        add_form(widened(value), false);
        // A secret that is used in a host name may have been put in lower case.
        add_form(in_lower_case(value), false);
    }
    for (const char byte : base64_alphabet) alphabet_[byte_of(byte)] = true;
    for (const char byte : {'%', '\\', '\r', '\n'}) alphabet_[byte_of(byte)] = true;
}

void Screen::add_form(Secret secret, bool wraps) {
    // For most secrets, many of the spellings come out the same.
    for (auto other = forms_.rbegin(); other != forms_.rend() && other->entry == &entries_.back(); ++other) {
        if (other->text.reveal() == secret.reveal()) return;
    }
    const Form& form = forms_.emplace_back(Form{&entries_.back(), std::move(secret), wraps});
    const std::string_view text = form.text.reveal();
    for (std::size_t at = 0; at + fragment_length <= text.size(); ++at) fragments_.set(fragment_hash(&text[at]));
    for (const char byte : text) alphabet_[byte_of(byte)] = true;
    for (const char start : std::set{text[0], '%', '\\'}) forms_by_start_[byte_of(start)].push_back(&form);
    for (const char second : {text[1], '%', '\\', '+'}) openings_.set(opening_of(text[0], second));
    for (const char second : std::string_view(wraps ? "\r\n" : "")) openings_.set(opening_of(text[0], second));
    for (const char second : {'u', text[0]}) openings_.set(opening_of('\\', second));
    for (const char second : std::string_view("0123456789abcdefABCDEF")) openings_.set(opening_of('%', second));
    shortest_form_ = std::min(shortest_form_, text.size());
    longest_form_ = std::max(longest_form_, text.size());
}

void Screen::for_each(const std::function<void(const std::string&, std::string_view)>& visit) const {
    for (const Entry& entry : entries_) visit(entry.name, entry.value.reveal());
}

std::size_t Screen::longest_match() const {
    return longest_form_ * longest_spelling;
}

bool Screen::suspicious(const char* four_bytes) const {
    const auto fits = [&](int at) -> unsigned { return alphabet_[byte_of(four_bytes[at])]; };
    if ((fits(0) & fits(1) & fits(2) & fits(3)) == 0) return false;
    const auto escapes = [&](int at) -> unsigned { return escape_bytes[byte_of(four_bytes[at])]; };
    const auto is_backslash = [&](int at) -> unsigned { return four_bytes[at] == '\\'; };
    // These four bytes may be the tail of an escape, so the five before them are read too; the caller ensures that
    // they exist. The tests are joined with | rather than ||, because such branches would be unpredictable.
    return fragments_[fragment_hash(four_bytes)] ||
           (escapes(0) | escapes(1) | escapes(2) | escapes(3) | escapes(-1) | escapes(-2) | is_backslash(-3) |
            is_backslash(-4) | is_backslash(-5)) != 0;
}

// One secret can begin with another, so the longest counts.
Screen::Hit Screen::hit_at(std::string_view text, std::size_t start) const {
    const std::string_view rest = text.substr(start);
    const char first = rest[0];
    if (first == '\\' && rest.size() > 1 && rest[1] == 'n') return {};
    Hit longest;
    for (const Form* form : forms_by_start_[byte_of(first)]) {
        const std::string_view wanted = form->text.reveal();
        if (first != wanted[0] && escape_length(rest, wanted[0]) == 0) continue;
        const Progress progress = follow_form(rest, wanted, form->wraps);
        if (progress.matched < wanted.size() || progress.used <= longest.length) continue;
        const Entry& entry = *form->entry;
        std::call_once(entry.asked, [&] { entry.counts = !entry.is_public || !entry.is_public(); });
        if (entry.counts) longest = {start, progress.used, &entry.name};
    }
    return longest;
}

// For speed, this samples four bytes in each stretch as long as the shortest form, and searches a stretch fully only
// if its sample could be part of a secret.
Screen::Hit Screen::next_hit(std::string_view text, std::size_t from) const {
    if (forms_.empty()) return {};
    const std::size_t stride = shortest_form_ - fragment_length + 1;
    for (std::size_t first = from; first + shortest_form_ <= text.size(); first += stride) {
        const std::size_t last = first + stride - 1;
        if (last >= 5 && !suspicious(text.data() + last)) continue;
        for (std::size_t start = first; start <= last; ++start) {
            if (!openings_[opening_of(text[start], text[start + 1])]) continue;
            if (const Hit hit = hit_at(text, start); hit.name != nullptr) return hit;
        }
    }
    return {};
}

std::string Screen::find(std::string_view text) const {
    const Hit hit = next_hit(text, 0);
    return hit.name != nullptr ? *hit.name : "";
}

std::vector<Screen::Hit> Screen::find_all(std::string_view text) const {
    std::vector<Hit> hits;
    for (Hit hit = next_hit(text, 0); hit.name != nullptr; hit = next_hit(text, hit.start + 1)) hits.push_back(hit);
    return hits;
}

void Screen::mask(std::string& text, SecretNames& found) const {
    for (const Hit& hit : find_all(text)) {
        found.insert(*hit.name);
        for (std::size_t at = hit.start; at < hit.start + hit.length; ++at) {
            if (text[at] != '\n' && text[at] != '\r') text[at] = '*';
        }
    }
}

std::string Screen::masked(std::string text) const {
    SecretNames ignored;
    mask(text, ignored);
    return text;
}

// Returns where the text's final run of characters that could belong to a secret begins.
std::size_t Screen::trailing_word(std::string_view text) const {
    const std::size_t earliest = text.size() - std::min(text.size(), longest_match());
    std::size_t start = text.size();
    while (start > earliest && alphabet_[byte_of(text[start - 1])]) --start;
    return start;
}

std::size_t Screen::possible_prefix_length(std::string_view text) const {
    if (forms_.empty()) return 0;
    for (std::size_t start = trailing_word(text); start < text.size(); ++start) {
        const std::string_view rest = text.substr(start);
        for (const Form* form : forms_by_start_[byte_of(rest[0])]) {
            const Progress progress = follow_form(rest, form->text.reveal().substr(0, telltale_length), form->wraps);
            if (progress.matched == telltale_length || is_unfinished_escape(rest.substr(progress.used))) {
                return rest.size();
            }
        }
    }
    return 0;
}

std::size_t Screen::matched_prefix_length(std::string_view text, std::size_t least) const {
    for (std::size_t start = trailing_word(text); start < text.size(); ++start) {
        const std::string_view rest = text.substr(start);
        for (const Form* form : forms_by_start_[byte_of(rest[0])]) {
            const Progress progress = follow_form(rest, form->text.reveal(), form->wraps);
            const bool is_open = progress.matched < form->text.reveal().size();
            if (is_open && progress.matched >= least && is_unfinished_escape(rest.substr(progress.used)))
                return rest.size();
        }
    }
    return 0;
}

void Overlap::mask(std::string& text, std::size_t kept, SecretNames& found) {
    std::string next = text.substr(text.size() - kept);
    screen_.mask(text, found);
    for (std::size_t at = 0; at < plain_.size(); ++at) {
        if (masked_[at] != plain_[at]) text[at] = masked_[at];
    }
    plain_ = std::move(next);
    masked_.assign(text, text.size() - kept);
}

void StreamScreen::pass(std::string& piece, bool all, SecretNames& found) {
    piece.insert(0, tail_.text());
    const std::size_t tail_start = piece.size() - screen_.matched_prefix_length(piece, 0);
    const std::size_t end =
        std::max(passed_, piece.size() - (all ? 0 : screen_.matched_prefix_length(piece, telltale_length + 1)));
    tail_.mask(piece, piece.size() - tail_start, found);
    piece.resize(end);
    piece.erase(0, std::exchange(passed_, end - tail_start));
}

void BodyScreen::pass(std::string& piece, bool last, SecretNames& found) {
    constexpr std::size_t remembered = shortest_base64_line + 2;
    if (!last) {
        recent_.append(piece, piece.size() - std::min(piece.size(), remembered));
        recent_.erase(0, recent_.size() - std::min(recent_.size(), remembered));
    }
    piece.insert(0, held_.text());
    const std::size_t held = last || ends_an_event(recent_) ? 0 : screen_.possible_prefix_length(piece);
    held_.mask(piece, held, found);
    piece.resize(piece.size() - held);
}

}  // namespace cordon
