#include "workspace/patch.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/files.hpp"
#include "workspace/limits.hpp"

namespace cordon::workspace {
namespace {

constexpr std::string_view obstacle_mark = "# cordon: not to be applied: ";
constexpr std::string_view entry_mark = "diff --git ";
constexpr std::string_view binary_mark = "GIT binary patch";
constexpr std::string_view no_file = "/dev/null";
constexpr std::string_view escaped_letters = "\a\b\t\n\v\f\r\"\\";
constexpr std::string_view escape_names = "abtnvfr\"\\";

// As git writes a name: in C's quotes if it has anything but printable ASCII in it.
std::string quoted_name(std::string_view side, std::string_view path) {
    std::string text(side);
    for (const char letter : path) {
        const auto byte = static_cast<unsigned char>(letter);
        if (const auto escape = escaped_letters.find(letter); escape != std::string_view::npos) {
            text += {'\\', escape_names[escape]};
        } else if (byte < 0x20 || byte >= 0x7f) {
            text += fmt::format("\\{:03o}", byte);
        } else {
            text += letter;
        }
    }
    return text.size() == side.size() + path.size() ? text : '"' + text + '"';
}

// Gives nothing useful for a malformed name; the caller quotes the result again and compares.
std::string unquoted_name(std::string_view text) {
    if (text.size() < 2 || !text.starts_with('"')) return std::string(text);
    text = text.substr(1, text.size() - 2);
    std::string name;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\\' || at + 1 == text.size()) {
            name += text[at];
        } else if (const auto escape = escape_names.find(text[++at]); escape != std::string_view::npos) {
            name += escaped_letters[escape];
        } else {
            const std::string_view digits = text.substr(at, 3);
            unsigned byte = 0;
            std::from_chars(digits.data(), digits.data() + digits.size(), byte, 8);
            name += static_cast<char>(byte);
            at += 2;
        }
    }
    return name;
}

std::string both_names(std::string_view path) {
    return quoted_name("a/", path) + ' ' + quoted_name("b/", path);
}

// The name on a "---" or "+++" line. Git ends one that has a space in it with a tab.
std::string side_name(std::string_view side, std::string_view path, FileMode mode) {
    if (mode == FileMode::absent) return std::string(no_file);
    return quoted_name(side, path) + (contains(path, " ") ? "\t" : "");
}

bool is_clean_path(std::string_view path) {
    return path.find('\0') == std::string_view::npos &&
           std::ranges::none_of(split(path, '/'), [](std::string_view name) {
               return name.empty() || name == "." || name == ".." || name.size() > NAME_MAX;
           });
}

class PatchReader {
public:
    explicit PatchReader(std::string_view text) : text_(text), rest_(text) {}

    Patch read() {
        if (text_.size() > limits::patch_bytes) fail("the patch is larger than {}", human_bytes(limits::patch_bytes));
        if (without_bom(text_) != text_) refuse_resaved("it starts with a byte order mark");
        if (contains(text_.substr(0, 4), std::string_view("\0", 1))) refuse_resaved("it was saved as UTF-16");
        Patch patch;
        while (const auto sentence = take_line(obstacle_mark)) patch.obstacles.emplace_back(*sentence);
        while (rest_.find_first_not_of(" \t\r\n") != std::string_view::npos) {
            patch.entries.push_back(read_entry());
            if (patch.entries.size() > 2 * limits::changed_paths) refuse("it changes too many paths");
        }
        check_overlaps(patch);
        return patch;
    }

private:
    [[noreturn]] void refuse(std::string_view why) const {
        fail("the patch is refused at line {}: {}", std::max<std::size_t>(line_, 1), why);
    }

    // The files' own line ends and blanks are in the hunks, so what an editor did to them cannot be undone.
    [[noreturn]] void refuse_resaved(std::string_view how) const {
        refuse(fmt::format("{}; use the patch as cordon wrote it", how));
    }

    // If the next line starts with `prefix`, takes it and gives the rest of it.
    std::optional<std::string_view> take_line(std::string_view prefix) {
        if (rest_.empty() || !rest_.starts_with(prefix)) return std::nullopt;
        ++line_;
        const auto end = rest_.find('\n');
        if (end == std::string_view::npos) refuse_resaved("it is cut short, or its last line has no line feed");
        const std::string_view line = rest_.substr(prefix.size(), end - prefix.size());
        rest_.remove_prefix(end + 1);
        return line;
    }

    std::string_view take_any_line() {
        if (rest_.empty()) refuse("it is cut short");
        return *take_line("");
    }

    PatchEntry read_entry() {
        PatchEntry entry;
        entry.path = read_path();
        read_modes_and_ids(entry);
        if (const auto old_name = take_line("--- ")) {
            const auto new_name = take_line("+++ ");
            const auto same = [](std::string_view given, std::string_view expected) {
                return given == expected ||
                       (expected.ends_with('\t') && given == expected.substr(0, expected.size() - 1));
            };
            if (!new_name || !same(*old_name, side_name("a/", entry.path, entry.old_mode)) ||
                !same(*new_name, side_name("b/", entry.path, entry.new_mode))) {
                refuse("the names in the header disagree");
            }
            if (!rest_.starts_with("@@ -")) refuse("a hunk must follow");
        } else if (rest_.starts_with("@@ -")) {
            refuse("a hunk has no names before it");
        }
        read_body(entry);
        return entry;
    }

    std::string read_path() {
        const std::string_view line = take_any_line();
        if (!line.starts_with(entry_mark))
            refuse("expected \"diff --git\"; renames, copies and other text are not taken");
        if (line.ends_with('\r')) refuse_resaved("its line ends were changed to CRLF");
        const std::string_view names = line.substr(entry_mark.size());
        const std::string first = unquoted_name(names.substr(0, names.size() / 2));
        std::string path = first.substr(std::min<std::size_t>(2, first.size()));
        if (names != both_names(path) && names.ends_with(' ')) refuse_resaved("blanks were added to its lines");
        if (names != both_names(path)) refuse("the two names must be a/PATH and b/PATH, with one path");
        if (!is_clean_path(path) || limits::too_deep(path)) {
            refuse(fmt::format("{} is not a plain path inside the workspace", printable(path.substr(0, 200))));
        }
        return path;
    }

    [[nodiscard]] FileMode mode_from(std::string_view text) const {
        for (const FileMode mode : {FileMode::plain, FileMode::executable, FileMode::symlink}) {
            if (text == fmt::format("{:o}", static_cast<unsigned>(mode))) return mode;
        }
        refuse("only the modes 100644, 100755 and 120000 are taken");
    }

    [[nodiscard]] std::string id_from(std::string_view text, FileMode mode) const {
        if (text.size() < 7 || text.size() > 40 ||
            text.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
            refuse("malformed index line");
        }
        return mode == FileMode::absent ? "" : std::string(text);
    }

    void read_modes_and_ids(PatchEntry& entry) {
        bool modes_given = true;
        if (const auto added = take_line("new file mode ")) {
            entry.new_mode = mode_from(*added);
        } else if (const auto deleted = take_line("deleted file mode ")) {
            entry.old_mode = mode_from(*deleted);
        } else if (const auto old_mode = take_line("old mode ")) {
            entry.old_mode = mode_from(*old_mode);
            entry.new_mode = mode_from(take_line("new mode ").value_or(""));
            if (entry.old_mode == FileMode::symlink || entry.new_mode == FileMode::symlink) {
                refuse("a mode change cannot make or unmake a symlink");
            }
        } else {
            modes_given = false;
            entry.old_mode = entry.new_mode = FileMode::plain;
        }
        const auto index = take_line("index ");
        if (!index) return;
        const auto words = split(*index, ' ');
        const auto dots = words[0].find("..");
        if (dots == std::string_view::npos || words.size() > (modes_given ? 1U : 2U)) refuse("malformed index line");
        if (words.size() == 2) entry.old_mode = entry.new_mode = mode_from(words[1]);
        entry.old_id = id_from(words[0].substr(0, dots), entry.old_mode);
        entry.new_id = id_from(words[0].substr(dots + 2), entry.new_mode);
    }

    void read_body(PatchEntry& entry) {
        const std::string_view start = rest_;
        const bool is_link = entry.new_mode == FileMode::symlink;
        if (const auto more = take_line(binary_mark)) {
            if (!more->empty() || is_link || entry.old_id.size() + entry.new_id.size() < 40) {
                refuse("a binary change needs whole ids, and cannot make a symlink");
            }
            if (!read_binary_block()) refuse("a binary block must follow");
            read_binary_block();
        } else {
            while (const auto range = take_line("@@ -")) read_hunk(*range, is_link ? &entry.link_target : nullptr);
        }
        entry.body = start.substr(0, start.size() - rest_.size());
        if (is_link && (entry.link_target.empty() || entry.link_target.size() >= PATH_MAX ||
                        entry.link_target.find('\0') != std::string::npos)) {
            refuse("not a symlink's target");
        }
        if (entry.body.empty() && entry.old_mode == entry.new_mode) refuse("the entry changes nothing");
    }

    [[nodiscard]] std::size_t number_from(std::string_view digits) const {
        std::size_t value = 0;
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        if (error != std::errc() || end != digits.data() + digits.size()) refuse("malformed number");
        if (value > limits::file_bytes)
            refuse(fmt::format("a file is larger than {}", human_bytes(limits::file_bytes)));
        return value;
    }

    // The count in "12,3" or "12".
    [[nodiscard]] std::size_t line_count_from(std::string_view range) const {
        const auto comma = range.find(',');
        static_cast<void>(number_from(range.substr(0, comma)));
        return comma == std::string_view::npos ? 1 : number_from(range.substr(comma + 1));
    }

    // Counts the lines as git does, so that both agree on where the hunk ends.
    void read_hunk(std::string_view range, std::string* new_text) {
        const auto words = split(range.substr(0, range.find(" @@")), ' ');
        if (!contains(range, " @@") || words.size() != 2 || !words[1].starts_with('+')) refuse("malformed hunk");
        std::size_t old_lines = line_count_from(words[0]);
        std::size_t new_lines = line_count_from(words[1].substr(1));
        while (old_lines > 0 || new_lines > 0) {
            const std::string_view line = take_any_line();
            if (line.empty()) refuse_resaved("blanks were taken from the ends of its lines");
            const bool in_old = line.starts_with(' ') || line.starts_with('-');
            const bool in_new = line.starts_with(' ') || line.starts_with('+');
            if (!(in_old || in_new) || (in_old && old_lines-- == 0) || (in_new && new_lines-- == 0)) {
                refuse("the hunk's lines do not fit its counts");
            }
            const auto no_newline = take_line("\\ ");
            if (no_newline && *no_newline != "No newline at end of file") refuse("malformed hunk");
            if (in_new && new_text != nullptr) new_text->append(line.substr(1)).append(no_newline ? "" : "\n");
        }
    }

    bool read_binary_block() {
        auto size = take_line("literal ");
        if (!size) size = take_line("delta ");
        if (!size) return false;
        static_cast<void>(number_from(*size));
        for (std::string_view line = take_any_line(); !line.empty(); line = take_any_line()) {
            // Base 85 has no blank, and every header has one.
            if (contains(line, " ")) refuse("malformed binary block");
        }
        return true;
    }

    static void check_overlaps(const Patch& patch) {
        std::map<std::string_view, const PatchEntry*> latest;
        for (const PatchEntry& entry : patch.entries) {
            const PatchEntry*& earlier = latest[entry.path];
            if (earlier != nullptr && (earlier->new_mode != FileMode::absent || entry.old_mode != FileMode::absent)) {
                fail("the patch is refused: it changes {} twice", printable(entry.path));
            }
            earlier = &entry;
        }
        for (const auto& [path, entry] : latest) {
            if (entry->new_mode == FileMode::absent) continue;
            for (std::string_view parent = parent_of(path); !parent.empty(); parent = parent_of(parent)) {
                const auto found = latest.find(parent);
                if (found == latest.end() || found->second->new_mode == FileMode::absent) continue;
                fail("the patch is refused: it writes {} through a symlink or file of its own", printable(path));
            }
        }
    }

    std::string_view text_;
    std::string_view rest_;
    std::size_t line_ = 0;
};

}  // namespace

std::string_view PatchEntry::kind() const {
    return old_mode == FileMode::absent ? "add" : new_mode == FileMode::absent ? "delete" : "modify";
}

Patch read_patch(std::string_view text) {
    return PatchReader(text).read();
}

std::string format_obstacle(std::string_view sentence) {
    return fmt::format("{}{}\n", obstacle_mark, printable(sentence));
}

std::string format_entry(const PatchEntry& entry) {
    const auto old_mode = static_cast<unsigned>(entry.old_mode);
    const auto new_mode = static_cast<unsigned>(entry.new_mode);
    std::string text = fmt::format("{}{}\n", entry_mark, both_names(entry.path));
    if (entry.old_mode == FileMode::absent) {
        text += fmt::format("new file mode {:o}\n", new_mode);
    } else if (entry.new_mode == FileMode::absent) {
        text += fmt::format("deleted file mode {:o}\n", old_mode);
    } else if (old_mode != new_mode) {
        text += fmt::format("old mode {:o}\nnew mode {:o}\n", old_mode, new_mode);
    }
    if (!entry.old_id.empty() || !entry.new_id.empty()) {
        const auto or_zeros = [](const std::string& id) { return id.empty() ? std::string(40, '0') : id; };
        text += fmt::format("index {}..{}{}\n", or_zeros(entry.old_id), or_zeros(entry.new_id),
                            old_mode == new_mode ? fmt::format(" {:o}", old_mode) : "");
    } else if (old_mode == new_mode && entry.old_mode != FileMode::plain) {
        text += fmt::format("old mode {0:o}\nnew mode {0:o}\n", old_mode);
    }
    if (entry.body.starts_with("@@")) {
        text += fmt::format("--- {}\n+++ {}\n", side_name("a/", entry.path, entry.old_mode),
                            side_name("b/", entry.path, entry.new_mode));
    }
    return text += entry.body;
}

}  // namespace cordon::workspace
