#include "supervisor/hints/mentions.hpp"

#include <algorithm>
#include <charconv>
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::size_t most_mentions = 2000;
constexpr std::size_t longest_line = 4096;

// Each list has "|" between its phrases, which are in lower case.
constexpr std::string_view complaints =
    "no such|not found|cannot|can't|could not|couldn't|unable|enoent|not exist|n't exist|missing|fail|error|fatal|not "
    "a |"
    "no module|not permitted|no permission|no usable";
constexpr std::string_view about_read_only = "read-only file system|read-only filesystem|erofs|readonly database";
constexpr std::string_view about_creating =
    "cannot create|can't create|cannot touch|could not create|unable to create|failed to create|for writing|mkdir '";
constexpr std::string_view about_programs =
    "not found|enoent|no such file or directory|cannot run program|not installed";
constexpr std::string_view about_connections =
    "refused|failed to connect|could not connect|couldn't connect|can't connect";
constexpr std::string_view about_this_host = "localhost|127.0.0.1|::1";
constexpr std::string_view about_namespaces =
    "new namespace|user namespace|clone_newuser|unshare|no usable sandbox|bwrap:|docker daemon|docker.sock";

bool has_any(std::string_view line, std::string_view phrases) {
    return std::ranges::any_of(split(phrases, '|'), [&](std::string_view phrase) { return contains(line, phrase); });
}

std::vector<std::string_view> pieces_between(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> pieces;
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
        if (end > start) pieces.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

// Drops colours, and makes the curly quotes of GNU's tools plain.
std::string plain_line(std::string_view line) {
    std::string plain;
    while (!line.empty()) {
        std::size_t taken = 1;
        if (line.starts_with("\x1b[")) {
            taken = std::min(line.find_first_not_of("0123456789;?", 2), line.size() - 1) + 1;
        } else if (line.starts_with("\u2018") || line.starts_with("\u2019")) {
            taken = 3;
            plain += '\'';
        } else {
            plain += line.front();
        }
        line.remove_prefix(taken);
    }
    return plain;
}

// A path may hold blanks, so the line is cut in three ways. A piece with ": " in it is a message.
void add_paths(std::string_view line, std::vector<std::string>& paths) {
    for (const std::string_view separators : {"'\"`", ":", " \t\r'\"`()[]{}<>,;=|&:"}) {
        for (std::string_view piece : pieces_between(line, separators)) {
            piece = trim(piece);
            if (piece.starts_with("///")) piece.remove_prefix(2);
            if (piece.ends_with('.') && !piece.ends_with("..")) piece.remove_suffix(1);
            const bool is_path = contains(piece, "/") && !piece.starts_with("//") && !contains(piece, ": ");
            if (is_path && paths.size() < most_mentions && std::ranges::count(paths, piece) == 0)
                paths.emplace_back(piece);
        }
    }
}

void add_words(std::string_view line, std::set<std::string>& words) {
    for (const std::string_view word : pieces_between(line, " \t\r'\"`()[]{}<>,;=|&:$.?!")) {
        if (words.size() < 10 * most_mentions) words.emplace(word);
    }
}

}  // namespace

void Mentions::add_output(std::string_view text) {
    const auto lines = split(text, '\n');
    // The last lines are the likeliest to name the cause.
    for (auto at = lines.rbegin(); at != lines.rend(); ++at) {
        const std::string line = plain_line(at->substr(0, longest_line));
        const std::string folded = lower(line);
        add_words(line, words);
        if (has_any(folded, about_read_only)) {
            read_only = true;
            add_paths(line, written_paths);
        }
        reserves_space |= contains(folded, "fallocate") && contains(folded, "not supported");
        file_too_large |= contains(folded, "file size limit exceeded");
        if (has_any(folded, about_creating)) add_paths(line, created_paths);
        if (has_any(folded, about_connections) && has_any(folded, about_this_host)) {
            for (const std::string_view word : pieces_between(line, " :,'\"()=")) {
                std::uint16_t port = 0;
                if (const auto read = std::from_chars(word.begin(), word.end(), port);
                    read.ec == std::errc() && read.ptr == word.end())
                    local_ports.insert(port);
            }
        }
        if (!has_any(folded, complaints)) continue;
        has_complaint = true;
        add_paths(line, paths);
        nested_sandbox |= has_any(folded, about_namespaces);
        if (!has_any(folded, about_programs)) continue;
        // Only a name that stands alone counts, as in "sh: jq: not found", or one that follows a word for starting it.
        for (const std::string_view piece : pieces_between(line, ":'\"")) missing_programs.emplace(trim(piece));
        if (const auto spawn = line.find("spawn "); spawn != std::string::npos)
            missing_programs.insert(line.substr(spawn + 6, line.find(' ', spawn + 6) - spawn - 6));
    }
}

void Mentions::add_text(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
        add_paths(line.substr(0, longest_line), paths);
        add_words(line.substr(0, longest_line), words);
    }
}

}  // namespace cordon::supervisor
