#include "supervisor/streams/terminal_filter.hpp"

#include <algorithm>

#include "base/text.hpp"

// The syntax is ECMA-48's, and the meanings are xterm's.
namespace cordon::supervisor {
namespace {

constexpr unsigned char escape_byte = 0x1b;
constexpr std::size_t longest_sequence = 256;
constexpr std::string_view replacement_character = "\xef\xbf\xbd";

// Bell, backspace, tab, the line ends, and the shifts for line drawing.
constexpr std::string_view drawing_controls = "\a\b\t\n\v\f\r\x0e\x0f";
// After ESC: these save and restore the cursor, move it, set a tab, reset the screen, and choose what the keypad sends.
constexpr std::string_view drawing_escapes = "78DEMHc=>";
// After ESC: these start a string of any length, and every such string does more than draw.
constexpr std::string_view string_starts = "]PX^_k";
// After "ESC [" and numbers: these move, erase, insert, scroll and colour.
constexpr std::string_view drawing_finals = "@ABCDEFGHIJKLMPSTXZ`abdefgmrsu";
// After "ESC [ ?": these modes only affect drawing. They are reverse video, origin, wrapping, the cursor's look, the
// alternate screen, synchronised output and grapheme clustering.
constexpr std::string_view drawing_modes = " 5 6 7 12 25 47 1047 1048 1049 2026 2027 ";
// After "ESC [ ?": these modes change what the terminal sends for keys, the mouse, focus, pastes and colour schemes.
constexpr std::string_view keyboard_modes = " 1 66 1000 1002 1003 1004 1005 1006 1007 1015 1016 1034 2004 2031 ";

bool has_byte(std::string_view bytes, unsigned char byte) {
    return bytes.find(static_cast<char>(byte)) != std::string_view::npos;
}

std::size_t length_of_character(unsigned char first) {
    return first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
}

}  // namespace

void TerminalFilter::pass(std::string& piece) {
    std::string out;
    out.reserve(piece.size());
    for (const char byte : piece) take(static_cast<unsigned char>(byte), out);
    piece = std::move(out);
}

void TerminalFilter::take(unsigned char byte, std::string& out) {
    if (state_ == State::text) return take_text(byte, out);
    if (state_ == State::string) {
        // The string's opening bytes were dropped, so ending it too early is safe: the rest only shows as text.
        if (byte == '\a' || byte == '\n' || byte == escape_byte) state_ = State::text;
        if (byte == '\n' || byte == escape_byte) take_text(byte, out);
        return;
    }
    const bool continues = state_ == State::character ? (byte & 0xc0) == 0x80 : byte >= ' ' && byte < 0x7f;
    if (!continues) {
        if (state_ == State::character) out += replacement_character;
        state_ = State::text;
        return take_text(byte, out);
    }
    if (pending_.size() < longest_sequence) pending_ += static_cast<char>(byte);
    if (state_ == State::escape) return take_escape(byte, out);
    if (state_ == State::character) {
        if (pending_.size() < length_of_character(pending_.front())) return;
        // U+0080 to U+009F are dropped, because these control characters can also start a sequence.
        if (pending_ >= "\xc2\xa0") out += valid_utf8(pending_) == pending_ ? pending_ : replacement_character;
        state_ = State::text;
    } else if (byte >= '@') {
        const std::string_view parameters = std::string_view(pending_).substr(2, pending_.size() - 3);
        if (pending_.size() < longest_sequence && allows_control(parameters, pending_.back())) out += pending_;
        state_ = State::text;
    }
}

void TerminalFilter::take_text(unsigned char byte, std::string& out) {
    if ((byte >= ' ' && byte < 0x7f) || has_byte(drawing_controls, byte)) {
        out += static_cast<char>(byte);
    } else if (byte == escape_byte || byte >= 0xc2) {
        state_ = byte == escape_byte ? State::escape : State::character;
        pending_.assign(1, static_cast<char>(byte));
    } else if (byte >= 0x80) {
        out += replacement_character;
    }
}

void TerminalFilter::take_escape(unsigned char byte, std::string& out) {
    if (byte < '0') return;
    const bool is_alone = pending_.size() == 2;
    const bool picks_character_set = pending_.size() == 3 && has_byte("()", pending_[1]);
    if ((is_alone && has_byte(drawing_escapes, byte)) || picks_character_set) out += pending_;
    state_ = is_alone && byte == '['                     ? State::control
             : is_alone && has_byte(string_starts, byte) ? State::string
                                                         : State::text;
}

bool TerminalFilter::allows_control(std::string_view parameters, char final) const {
    const auto is_numbers = [](std::string_view text) {
        return text.find_first_not_of("0123456789;:") == std::string_view::npos;
    };
    if (final == 'q' && parameters.ends_with(' '))
        return is_numbers(parameters.substr(0, parameters.size() - 1));  // the cursor's shape
    if (final == 'p' && parameters == "!") return true;                  // a soft reset
    if (is_numbers(parameters)) {
        if (final == 'h' || final == 'l') return parameters == "4";  // insert mode
        return has_byte(drawing_finals, final) || (agent_has_keyboard_ && (final == 'c' || final == 'n'));
    }
    const char kind = parameters.front();
    parameters.remove_prefix(1);
    if (kind == '?' && (final == 'h' || final == 'l')) {
        return std::ranges::all_of(split(parameters, ';'), [&](std::string_view mode) {
            const std::string word = " " + std::string(mode) + " ";
            return is_numbers(mode) &&
                   (contains(drawing_modes, word) || (agent_has_keyboard_ && contains(keyboard_modes, word)));
        });
    }
    if (!agent_has_keyboard_) return false;
    if (kind == '?' && final == 'p' && parameters.ends_with('$'))
        return is_numbers(parameters.substr(0, parameters.size() - 1));
    // These are kitty's and xterm's keyboard protocols, and the private queries for terminal type and cursor position.
    const bool is_known = final == 'u' || (kind == '>' && (final == 'm' || final == 'c')) ||
                          (kind == '?' && final == 'n' && parameters == "6");
    return has_byte("<=>?", kind) && is_numbers(parameters) && is_known;
}

}  // namespace cordon::supervisor
