#include <algorithm>
#include <charconv>
#include <climits>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/patch/patch.hpp"
#include "workspace/patch/syntax.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class PatchReader {
public:
    explicit PatchReader(std::string_view text) : text_(text), rest_(text) {}

    Patch read() {
        if (text_.size() > limits::patch_bytes) fail("the patch is larger than {}", human_bytes(limits::patch_bytes));
        if (without_bom(text_) != text_) refuse_resaved("it starts with a byte order mark");
        if (contains(text_.substr(0, 4), std::string_view("\0", 1))) refuse_resaved("it was saved as UTF-16");
        Patch patch;
        while (rest_.starts_with(note_mark)) {
            read_note(patch);
            if (line_ > 4 * limits::changed_paths) refuse("it changes too many paths");
        }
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

    // An editor's changes to line ends or spaces cannot be repaired, because the hunks hold the files' own.
    [[noreturn]] void refuse_resaved(std::string_view how) const {
        refuse(fmt::format("{}; use the patch as cordon wrote it", how));
    }

    // If the next line starts with `prefix`, consumes the line and returns what follows the prefix.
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

    void read_note(Patch& patch) {
        if (const auto obstacle = take_line(obstacle_mark)) {
            patch.obstacles.emplace_back(*obstacle);
        } else if (const auto hold = take_line(hold_mark)) {
            patch.holds.emplace_back(*hold);
        } else if (const auto folder = take_line(folder_mark)) {
            patch.folders.insert(noted_path(*folder));
        } else if (const auto removed = take_line(no_folder_mark)) {
            patch.removed_folders.insert(noted_path(*removed));
        } else if (const auto saved = take_line(saved_mark)) {
            patch.saved.insert(noted_path(*saved));
        } else if (const auto kept = take_line(private_mark)) {
            patch.kept_private.insert(noted_path(*kept));
        } else if (const auto blank = take_line(blank_mark)) {
            const auto words = split(*blank, ' ');
            if (words.size() < 4) refuse("a blank is two offsets, a length and a path");
            patch.blanks[noted_path(blank->substr(words[3].data() - blank->data()))].push_back(
                {number_from(words[0]), number_from(words[1]),
                 words[2] == "-" ? std::nullopt : std::optional(number_from(words[2]))});
        } else if (const auto mode = take_line(mode_mark)) {
            if (mode->find_first_not_of("01234567") != 3 || (*mode)[3] != ' ') refuse("a mode is three octal digits");
            std::from_chars(mode->data(), mode->data() + 3, patch.permissions[noted_path(mode->substr(4))], 8);
        } else {
            take_any_line();
            refuse("this cordon does not know that kind of note; use the release that made the patch");
        }
    }

    [[nodiscard]] std::string noted_path(std::string_view name) const {
        if (name.ends_with('\r')) refuse_resaved("its line ends were changed to CRLF");
        std::string path = unquoted_name(name);
        if (name != noted_name(path)) refuse("a path in a note stands in double quotes, with C's escapes");
        require_plain(path);
        return path;
    }

    void require_plain(std::string_view path) const {
        if (is_clean_path(path) && !limits::too_deep(path)) return;
        refuse(fmt::format("{} is not a plain path inside the workspace", printable(path.substr(0, 200))));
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
        require_plain(path);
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

    // Returns the number of lines in a hunk's range: 3 for "12,3", and 1 for "12".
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
            // Base 85 has no spaces and every header has one, so this stops a header from hiding in the block.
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
        const auto require_folders = [&](std::string_view path, std::string_view folder) {
            for (; !folder.empty(); folder = parent_of(folder)) {
                const auto found = latest.find(folder);
                if (found == latest.end() || found->second->new_mode == FileMode::absent) continue;
                fail("the patch is refused: it writes {} through a symlink or file of its own", printable(path));
            }
        };
        for (const auto& [path, entry] : latest) {
            if (entry->new_mode != FileMode::absent) require_folders(path, parent_of(path));
        }
        for (const std::string& folder : patch.folders) require_folders(folder, folder);
    }

    std::string_view text_;
    std::string_view rest_;
    std::size_t line_ = 0;
};

}  // namespace

Patch read_patch(std::string_view text) {
    return PatchReader(text).read();
}

}  // namespace cordon::workspace
