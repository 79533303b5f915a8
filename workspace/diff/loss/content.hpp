#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

// Recognising a file's content in another file.
namespace cordon::workspace {

// The distinct lines or words of a text: the length of each, by its hash. Of a large text it keeps a sample.
class Pieces {
public:
    enum class Unit : std::uint8_t { line, word };

    Pieces(std::string_view text, Unit unit);

    // Takes out those that `text` has too.
    void remove(std::string_view text);
    [[nodiscard]] std::size_t weight() const;
    [[nodiscard]] const std::unordered_map<std::size_t, std::size_t>& lengths() const { return lengths_; }

    // Calls visit(hash, length) for each piece. A line counts without its indentation or a patch's "+". A zero byte
    // ends a piece too, which frees a file's first line from the header before it in a tar archive.
    template <typename Visit>
    static void for_each(std::string_view text, Unit unit, Visit visit) {
        const auto ends_piece = [unit](unsigned char letter) {
            return letter == '\n' || letter == '\0' || (unit == Unit::word && letter <= ' ');
        };
        while (!text.empty()) {
            std::size_t size = 0;
            while (size < text.size() && !ends_piece(text[size])) ++size;
            std::string_view piece = text.substr(0, size);
            text.remove_prefix(std::min(size + 1, text.size()));
            piece.remove_prefix(std::min(piece.size(), piece.find_first_not_of("+ \t")));
            piece = piece.substr(0, piece.find_last_not_of(" \t\r") + 1);
            if (!piece.empty()) visit(std::hash<std::string_view>()(piece), piece.size());
        }
    }

private:
    Unit unit_;
    std::unordered_map<std::size_t, std::size_t> lengths_;
};

// Machine code and the like, which is made from sources but does not hold them.
bool is_compiled(std::string_view content);
// An archive, or a compressed or encrypted file.
bool is_packed(std::string_view content);
// What a packed file holds, all in one text. Nothing unless it is a tar, gzip or zip file that gives at most `limit`.
std::optional<std::string> unpacked(std::string_view content, std::size_t limit);

}  // namespace cordon::workspace
