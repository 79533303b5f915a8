#include "workspace/patch/hunks.hpp"

#include <charconv>

#include "workspace/patch/binary.hpp"
#include "workspace/patch/syntax.hpp"

namespace cordon::workspace {
namespace {

// The result includes the line feed, if there is one.
std::string_view take_whole_line(std::string_view& text) {
    const auto end = text.find('\n');
    const std::string_view line = text.substr(0, end == std::string_view::npos ? end : end + 1);
    text.remove_prefix(line.size());
    return line;
}

// How many old lines come before a hunk. A hunk with no old lines, such as "@@ -7,0", names the line before it.
std::size_t lines_before(std::string_view heading) {
    heading.remove_prefix(std::string_view("@@ -").size());
    std::size_t first = 0;
    const char* end = std::from_chars(heading.data(), heading.data() + heading.size(), first).ptr;
    return heading.substr(end - heading.data()).starts_with(",0 ") || first == 0 ? first : first - 1;
}

}  // namespace

std::optional<std::string> apply_body(std::string_view old_content, std::string_view body) {
    if (body.starts_with(binary_mark)) return apply_binary_body(old_content, body);
    std::string content;
    content.reserve(old_content.size() + body.size());
    std::size_t lines_done = 0;
    while (!body.empty()) {
        std::string_view line = take_whole_line(body);
        if (line.starts_with('@')) {
            const std::size_t start = lines_before(line);
            const std::string_view rest = old_content;
            for (; lines_done < start && !old_content.empty(); ++lines_done) take_whole_line(old_content);
            if (lines_done != start) return std::nullopt;
            content += rest.substr(0, rest.size() - old_content.size());
            continue;
        }
        if (body.starts_with(no_newline_mark)) {
            body.remove_prefix(no_newline_mark.size());
            line.remove_suffix(1);
        }
        if (!line.starts_with('-')) content += line.substr(1);
        if (line.starts_with('+')) continue;
        if (take_whole_line(old_content) != line.substr(1)) return std::nullopt;
        ++lines_done;
    }
    content += old_content;
    return content;
}

}  // namespace cordon::workspace
