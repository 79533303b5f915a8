#include "bot/text/diff_lines.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

struct HunkLine {
    Id number = 0;  // in the new file, or 0 if it is not there
    std::string_view text;
};

std::vector<HunkLine> number_lines(std::string_view hunks) {
    std::vector<HunkLine> lines;
    Id next = 0;
    for (const std::string_view text : split(hunks, '\n')) {
        if (text.starts_with("@@"))
            std::from_chars(text.data() + (text.find('+') + 1), text.data() + text.size(), next);
        if (!text.empty()) lines.push_back({text.starts_with('+') || text.starts_with(' ') ? next++ : 0, text});
    }
    return lines;
}

std::vector<std::string> pieces_of(std::string_view hunks, std::size_t bytes) {
    std::vector<std::string> pieces(1);
    for (const HunkLine& line : number_lines(hunks)) {
        if (pieces.back().size() > bytes && line.number > 0) pieces.push_back(fmt::format("@@ +{} @@\n", line.number));
        (pieces.back() += line.text) += '\n';
    }
    return pieces;
}

}  // namespace

bool can_anchor(const Diff& diff, std::string_view path, Id first, Id last_line) {
    const DiffFile* file = last(diff, [&](const DiffFile& one) { return one.path == path; });
    if (file == nullptr || first <= 0) return false;
    bool begun = false;
    for (const HunkLine& line : number_lines(file->hunks)) {
        begun = (begun && !line.text.starts_with("@@")) || line.number == first;
        if (line.number == last_line) return begun;
    }
    return false;
}

std::vector<Diff> split_diff(const Diff& diff, std::size_t bytes) {
    constexpr std::size_t cost_of_a_file = 1000;  // the code around it has to be read too
    std::vector<Diff> parts(1);
    std::size_t used = 0;
    for (const DiffFile& file : diff) {
        for (std::string& piece : pieces_of(file.hunks, bytes)) {
            if (used > 0 && used + piece.size() > bytes) {
                parts.emplace_back();
                used = 0;
            }
            used += piece.size() + cost_of_a_file;
            parts.back().push_back({file.path, file.old_path, file.status, std::move(piece)});
        }
    }
    return parts;
}

std::string show_diff(const Diff& diff, bool numbered) {
    std::string text;
    for (const DiffFile& file : diff) {
        text += fmt::format("=== {} ({}{}{})\n", printable(file.path), file.status,
                            file.old_path.empty() ? "" : " from ", printable(file.old_path));
        if (file.hunks.empty()) text += "No text is shown: it is binary, empty or only moved.\n";
        for (const HunkLine& line : number_lines(file.hunks)) {
            if (numbered) text += line.number > 0 ? fmt::format("{:5} ", line.number) : "      ";
            (text += !numbered && line.text.starts_with("@@") ? "@@" : line.text) += '\n';
        }
    }
    return text;
}

}  // namespace cordon::bot
