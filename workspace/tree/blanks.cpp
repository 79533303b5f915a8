#include "workspace/tree/blanks.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace cordon::workspace {
namespace {

// Line ends and the zeros of UTF-16 stay, so the file keeps its shape.
std::string blank_for(std::string bytes) {
    std::size_t letters = 0;
    for (char& byte : bytes) {
        if (byte != '\n' && byte != '\r' && byte != '\0')
            byte = letters < blank_word.size() ? blank_word[letters++] : 'X';
    }
    return bytes;
}

// In UTF-16, a zero lies between the letters.
std::string spaced_out(std::string_view word, const std::string& between) {
    std::string spaced;
    for (const char letter : word) spaced += (spaced.empty() ? "" : between) + letter;
    return spaced;
}

bool lies_in(std::string_view text, std::size_t offset, std::size_t length) {
    return offset <= text.size() && length <= text.size() - offset;
}

// Finds the next place where `lines` occurs as whole lines.
std::size_t find_lines(std::string_view text, std::string_view lines, std::size_t from) {
    for (auto at = text.find(lines, from); at != std::string_view::npos; at = text.find(lines, at + 1)) {
        const std::size_t end = at + lines.size();
        if ((at == 0 || text[at - 1] == '\n') && (end == text.size() || text[end] == '\n' || text[end] == '\r'))
            return at;
    }
    return std::string_view::npos;
}

// Maps each line to the number of sorted `offsets` before its end. A repeated or empty line maps to nothing.
std::unordered_map<std::string_view, std::optional<std::size_t>> places_of_lines(
    std::string_view text, const std::vector<std::size_t>& offsets) {
    std::unordered_map<std::string_view, std::optional<std::size_t>> places;
    for (const std::string_view line : split(text, '\n')) {
        const auto end = static_cast<std::size_t>(line.data() - text.data()) + line.size();
        const auto [place, is_new] = places.emplace(line, std::ranges::lower_bound(offsets, end) - offsets.begin());
        if (!is_new || trim(line).empty()) place->second.reset();
    }
    return places;
}

}  // namespace

std::vector<Blank> blanks_for(const std::vector<Screen::Hit>& hits) {
    std::vector<Blank> blanks;
    for (const Screen::Hit& hit : hits) {
        if (blanks.empty() || hit.start > blanks.back().offset + blanks.back().length) blanks.push_back({hit.start});
        blanks.back().length = std::max(blanks.back().length, hit.start + hit.length - blanks.back().offset);
    }
    return blanks;
}

std::optional<std::vector<std::string>> blank_out(std::string& text, const std::vector<Blank>& blanks) {
    std::vector<std::string> taken;
    std::size_t end = 0;
    for (const Blank& blank : blanks) {
        if (blank.offset < end || !lies_in(text, blank.offset, blank.length)) return std::nullopt;
        end = blank.offset + blank.length;
        text.replace(blank.offset, blank.length, blank_for(taken.emplace_back(text, blank.offset, blank.length)));
    }
    return taken;
}

bool fill_in(std::string& edited, const std::vector<Blank>& blanks, const std::vector<std::string>& taken) {
    for (std::size_t index = 0; index < blanks.size(); ++index) {
        const auto& [offset, length, at] = blanks[index];
        if (!at) continue;
        if (!lies_in(edited, *at, length) || edited.compare(*at, length, blank_for(taken[index])) != 0) return false;
        edited.replace(*at, length, taken[index]);
    }
    return true;
}

bool follow_blanks(std::string_view blanked, std::string_view edited, std::vector<Blank>& blanks) {
    if (count_blanks(blanked) != count_blanks(edited)) return false;
    std::vector<std::size_t> before;
    std::vector<std::size_t> after;
    std::size_t searched = 0;
    for (auto blank = blanks.begin(); blank != blanks.end();) {
        // Find the lines that this blank spans, extended over any other blank that starts on them.
        const std::size_t start = blanked.rfind('\n', blank->offset) + 1;
        std::size_t end = blank->offset;
        const auto first = blank;
        for (; blank != blanks.end() && blank->offset <= end; ++blank) {
            if (blank->offset + blank->length > end)
                end = std::min(blanked.find('\n', blank->offset + blank->length), blanked.size());
        }
        if (blanked[end - 1] == '\r') --end;
        const std::size_t found = find_lines(edited, blanked.substr(start, end - start), searched);
        if (found == std::string_view::npos) return false;
        searched = found + end - start;
        for (auto each = first; each != blank; ++each) {
            before.push_back(each->offset);
            after.push_back(found + each->offset - start);
        }
    }
    // A blank counts as moved if a line that was before it is now after it, or the reverse.
    const auto old_places = places_of_lines(blanked, before);
    for (const auto& [line, place] : places_of_lines(edited, after)) {
        const auto old = old_places.find(line);
        if (place && old != old_places.end() && old->second && old->second != place) return false;
    }
    for (std::size_t index = 0; index < blanks.size(); ++index) blanks[index].offset_after_edit = after[index];
    return true;
}

std::size_t count_blanks(std::string_view text) {
    const std::string mark(blank_word.substr(0, Screen::shortest));
    std::size_t count = 0;
    for (const std::string& form : {mark, spaced_out(mark, std::string(1, '\0'))}) {
        for (auto at = text.find(form); at != std::string_view::npos; at = text.find(form, at + 1)) ++count;
    }
    return count;
}

// A short secret's blank is only the start of the word, and no letter follows it.
std::string pattern_for_blanks() {
    std::string pattern(blank_word);
    for (std::size_t size = Screen::shortest; size < blank_word.size(); ++size)
        pattern += fmt::format("|{}([^A-Za-z]|$)", blank_word.substr(0, size));
    return pattern + "|" + spaced_out(blank_word.substr(0, Screen::shortest), "[^ -~]");
}

}  // namespace cordon::workspace
