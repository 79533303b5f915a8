#include "workspace/diff/secret_changes.hpp"

#include "base/error.hpp"
#include "workspace/diff/archives.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {

std::optional<std::vector<Screen::Hit>> packed_secrets(const Screen& secrets, std::string_view content,
                                                       std::size_t& unpacked) {
    if (secrets.empty() || !is_packed(content)) return std::vector<Screen::Hit>();
    if (unpacked > limits::unpacked_bytes) return std::nullopt;
    const std::string inside = all_compressed_in(content, limits::file_bytes);
    unpacked += inside.size();
    return secrets.find_all(inside);
}

void look_for_secrets(const Collection& collection, FileDifference& file, std::string_view old_content,
                      std::string_view new_content) {
    const Screen* secrets = collection.request.secrets;
    bool is_unsearched = false;
    const auto count = [&](std::string_view content) -> std::size_t {
        if (secrets == nullptr) return 0;
        const auto packed = packed_secrets(*secrets, content, collection.unpacked_bytes);
        is_unsearched |= !packed;
        return secrets->find_all(content).size() + (packed ? packed->size() : 0);
    };
    const std::size_t before = count(old_content);
    const std::size_t after = count(new_content);
    const bool is_in_name = !collection.secret_in(file.path).empty();
    file.holds_secret = before > 0 || after > 0 || is_in_name || is_unsearched;
    if (after > before || (is_in_name && file.adds())) {
        file.hold = fmt::format("{} {}", file.path, secret_reason);
    } else if (is_unsearched) {
        file.hold = fmt::format("{} {}", file.path, unsearched_reason);
    } else if (!file.blanks.empty() && (file.deletes() || !follow_blanks(old_content, new_content, file.blanks))) {
        file.hold =
            file.path + " has a secret that the agent saw as a blank, and it changed, moved or removed that line";
    } else if (collection.has_blanks() && count_blanks(new_content) > count_blanks(old_content)) {
        file.hold = file.path + " would get a blank where the agent meant to copy a secret";
    }
}

void note_secrets(const Collection& collection, const Differences& found, PatchNotes& notes) {
    constexpr std::size_t most_holds = 1000;
    std::vector<std::string> holds;
    for (const FileDifference& file : found.files) {
        if (!file.is_accepted()) continue;
        if (!file.hold.empty() && holds.size() < most_holds) holds.push_back(file.hold);
        if (!file.blanks.empty() && file.old_id != file.new_id) notes.blanks[file.path] = file.blanks;
    }
    for (const std::string& folder : notes.folders) {
        if (!collection.secret_in(folder).empty())
            holds.push_back(fmt::format("the name {} {}", folder, secret_reason));
    }
    notes.holds.insert(notes.holds.begin(), holds.begin(), holds.end());
    for (auto* sentences : {&notes.holds, &notes.obstacles}) {
        for (std::string& sentence : *sentences) sentence = collection.without_secrets(sentence);
    }
}

PatchNotes notes_without_secrets(const Collection& collection, PatchNotes notes) {
    const auto is_private = [&](const std::string& path) {
        if (collection.secret_in(path).empty()) return false;
        notes.kept_private.insert(collection.without_secrets(path));
        return true;
    };
    for (auto* paths : {&notes.folders, &notes.removed_folders, &notes.saved}) std::erase_if(*paths, is_private);
    std::erase_if(notes.permissions, [&](const auto& note) { return is_private(note.first); });
    std::erase_if(notes.blanks, [&](const auto& note) { return is_private(note.first); });
    for (std::string& sentence : notes.obstacles) sentence = collection.without_secrets(sentence);
    return notes;
}

}  // namespace cordon::workspace
