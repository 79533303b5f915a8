#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
// Empty pieces are kept.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// Whether `word` is in a list that has a blank between its words.
bool is_word_in(std::string_view list, std::string_view word);

// Writes each byte that is not part of valid UTF-8 as \xNN, so that any file name fits in JSON.
std::string valid_utf8(std::string_view bytes);
// Whether a "[" after this text would start a command in GitHub Actions or Azure Pipelines.
bool ends_in_runner_marker(std::string_view text);
// Makes text "inert": one line that neither a terminal nor a CI runner will act on. It escapes invalid UTF-8, control
// and direction characters, and the bracket that would start a runner's command.
std::string printable(std::string_view bytes);
std::string hexadecimal(std::string_view bytes);
// Quotes the text, if necessary, so that a shell reads it as one word.
std::string shell_word(std::string_view text);
// Gives "a, b, c, d, e and 7 more". Pass the full count as `total` if `items` is only part of the list.
std::string first_few(std::vector<std::string> items, std::uint64_t total = 0);
// "1 request", "2 requests".
std::string counted(std::uint64_t count, std::string_view noun);
// "812 B", "1.5 KiB", "20.0 GiB".
std::string human_bytes(std::uint64_t bytes);

}  // namespace cordon
