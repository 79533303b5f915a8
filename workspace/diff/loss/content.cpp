#include "workspace/diff/loss/content.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_set>

namespace cordon::workspace {
namespace {

using namespace std::string_view_literals;

// ELF, a static library, a Java class, WebAssembly and LLVM's bitcode.
constexpr std::array compiled_starts{"\177ELF"sv, "!<arch>\n"sv, "\xca\xfe\xba\xbe"sv, "\0asm"sv, "BC\xc0\xde"sv};

template <typename Visit>
void for_each_word(std::string_view line, Visit visit) {
    const auto is_letter = [](unsigned char byte) { return byte >= 0x80 || byte == '_' || std::isalnum(byte) != 0; };
    while (!line.empty()) {
        const std::size_t size = std::max<std::ptrdiff_t>(1, std::ranges::find_if_not(line, is_letter) - line.begin());
        if (static_cast<unsigned char>(line.front()) > ' ') visit(line.substr(0, size));
        line.remove_prefix(size);
    }
}

}  // namespace

Lines::Lines(std::string_view text) {
    constexpr std::size_t sampled_bytes = 128 << 10;
    const std::size_t one_in = text.size() / sampled_bytes + 1;
    for_each(text, [&](std::size_t hash, std::string_view line) {
        // The first few lines are always kept, or a text with few distinct lines could have an empty sample.
        if (hash % one_in == 0 || lengths_.size() < 16) lengths_.emplace(hash, line.size());
    });
}

void Lines::remove(std::string_view text) {
    for_each(text, [&](std::size_t hash, std::string_view) { lengths_.erase(hash); });
}

std::size_t Lines::weight() const {
    std::size_t total = 0;
    for (const auto& [hash, length] : lengths_) total += length;
    return total;
}

double share_of_words_kept(std::string_view old, std::string_view base, std::string_view now) {
    constexpr std::size_t most_words = 100'000;
    Lines own(old);
    Lines unchanged(base);
    own.remove(base);
    std::unordered_set<std::string_view> words;
    Lines::for_each(old, [&](std::size_t hash, std::string_view line) {
        if (!own.lengths().contains(hash)) return;
        for_each_word(line,
                      [&](std::string_view word) { return words.size() < most_words && words.insert(word).second; });
    });
    const std::size_t count = words.size();
    Lines::for_each(now, [&](std::size_t hash, std::string_view line) {
        if (!words.empty() && !unchanged.lengths().contains(hash))
            for_each_word(line, [&](std::string_view word) { return words.erase(word); });
    });
    return count == 0 ? 1 : 1 - static_cast<double>(words.size()) / static_cast<double>(count);
}

void for_each_words_hash(std::string_view text, const std::function<void(std::size_t, std::size_t)>& visit) {
    for_each_word(text, [&](std::string_view word) { visit(std::hash<std::string_view>()(word), word.size()); });
}

bool is_compiled(std::string_view content) {
    return std::ranges::any_of(compiled_starts, [&](std::string_view start) { return content.starts_with(start); });
}

}  // namespace cordon::workspace
