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

}  // namespace

bool can_anchor(const Diff& diff, std::string_view path, Id line) {
    const DiffFile* file = last(diff, [&](const DiffFile& one) { return one.path == path; });
    return file != nullptr && line > 0 &&
           any(number_lines(file->hunks), [&](const HunkLine& one) { return one.number == line; });
}

std::string show_diff(const Diff& diff, bool numbered) {
    std::string text;
    for (const DiffFile& file : diff) {
        text += fmt::format("=== {} ({}{}{})\n", printable(file.path), file.status,
                            file.old_path.empty() ? "" : " from ", printable(file.old_path));
        if (file.hunks.empty()) text += "No text is shown: it is binary, too large or only moved. Read the file.\n";
        for (const HunkLine& line : number_lines(file.hunks)) {
            if (numbered) text += line.number > 0 ? fmt::format("{:5} ", line.number) : "      ";
            (text += !numbered && line.text.starts_with("@@") ? "@@" : line.text) += '\n';
        }
    }
    return text;
}

}  // namespace cordon::bot
