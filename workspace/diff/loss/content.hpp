#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

// Recognising a file's content in another file.
namespace cordon::workspace {

// The distinct lines of a text, stored as a map from each line's hash to its length. A large text is only sampled.
class Lines {
public:
    explicit Lines(std::string_view text);

    // Removes the lines that also occur in `text`.
    void remove(std::string_view text);
    [[nodiscard]] std::size_t weight() const;
    [[nodiscard]] const std::unordered_map<std::size_t, std::size_t>& lengths() const { return lengths_; }

    // Calls visit(hash, line) for each line that is not empty, without its indentation or a patch's "+". A zero byte
    // also ends a line, which separates a file's first line from the header before it in a tar archive.
    template <typename Visit>
    static void for_each(std::string_view text, Visit visit) {
        while (!text.empty()) {
            std::size_t size = 0;
            while (size < text.size() && text[size] != '\n' && text[size] != '\0') ++size;
            std::string_view line = text.substr(0, size);
            text.remove_prefix(std::min(size + 1, text.size()));
            line.remove_prefix(std::min(line.size(), line.find_first_not_of("+ \t")));
            line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
            if (!line.empty()) visit(std::hash<std::string_view>()(line), line);
        }
    }

private:
    std::unordered_map<std::size_t, std::size_t> lengths_;
};

// Takes the distinct words and signs on the lines that `old` adds to `base`, and returns the share of them that are
// also on the lines that `now` adds to `base`, or 1 if there are none. Reformatting or a small edit keeps it high.
double share_of_words_kept(std::string_view old, std::string_view base, std::string_view now);
// Calls visit(hash, length) for each word or sign.
void for_each_words_hash(std::string_view text, const std::function<void(std::size_t, std::size_t)>& visit);

// Whether this is machine code or the like, which is made from sources but does not contain them.
bool is_compiled(std::string_view content);

}  // namespace cordon::workspace
