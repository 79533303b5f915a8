#include <fmt/core.h>

#include "base/text.hpp"
#include "workspace/patch/patch.hpp"
#include "workspace/patch/syntax.hpp"

namespace cordon::workspace {

std::string_view kind_of_change(FileMode old_mode, FileMode new_mode) {
    return old_mode == FileMode::absent ? "add" : new_mode == FileMode::absent ? "delete" : "modify";
}

std::string format_notes(const PatchNotes& notes) {
    std::string text;
    for (const auto& sentence : notes.obstacles) text += fmt::format("{}{}\n", obstacle_mark, printable(sentence));
    for (const auto& sentence : notes.holds) text += fmt::format("{}{}\n", hold_mark, printable(sentence));
    for (const auto& path : notes.removed_folders) text += fmt::format("{}{}\n", no_folder_mark, noted_name(path));
    for (const auto& path : notes.folders) text += fmt::format("{}{}\n", folder_mark, noted_name(path));
    for (const auto& path : notes.saved) text += fmt::format("{}{}\n", saved_mark, noted_name(path));
    for (const auto& path : notes.kept_private) text += fmt::format("{}{}\n", private_mark, noted_name(path));
    for (const auto& [path, blanks] : notes.blanks) {
        for (const auto& [offset, length, after] : blanks) {
            text += fmt::format("{}{} {} {} {}\n", blank_mark, offset, length, after ? std::to_string(*after) : "-",
                                noted_name(path));
        }
    }
    for (const auto& [path, mode] : notes.permissions) {
        text += fmt::format("{}{:03o} {}\n", mode_mark, mode, noted_name(path));
    }
    return text;
}

std::string format_header(const PatchEntry& entry, bool has_text_hunks) {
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
    if (has_text_hunks) {
        text += fmt::format("--- {}\n+++ {}\n", side_name("a/", entry.path, entry.old_mode),
                            side_name("b/", entry.path, entry.new_mode));
    }
    return text;
}

}  // namespace cordon::workspace
