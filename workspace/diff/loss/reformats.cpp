#include "workspace/diff/loss/reformats.hpp"

#include <algorithm>

#include "workspace/diff/loss/content.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

ReformatSearch::ReformatSearch(const Collection& collection, const std::vector<const Removal*>& removals,
                               const std::vector<const Leftover*>& files)
    : collection_(collection) {
    constexpr std::size_t most_words = 16;
    std::size_t largest = 0;
    for (const Removal* removal : removals) {
        if (files.empty() || removal->successor || removal->file->old_size < 24) continue;
        largest = std::max(largest, removal->file->old_size);
        std::set<std::size_t>& words = telling_words_[removal];
        for_each_words_hash(collection_.old_content(*removal->file), [&](std::size_t word) {
            if (words.size() == most_words && word > *words.rbegin()) return;
            if (words.insert(word).second && words.size() > most_words) words.erase(*words.rbegin());
        });
        for (const std::size_t word : words) files_with_word_[word];
    }
    for (const Leftover* file : files) {
        if (file->size > 4 * largest) continue;
        for_each_words_hash(content_of(*file), [&](std::size_t word) {
            const auto known = files_with_word_.find(word);
            if (known != files_with_word_.end() && (known->second.empty() || known->second.back() != file))
                known->second.push_back(file);
        });
    }
}

std::optional<std::string> ReformatSearch::reformatted_into(const Removal& removal) {
    const std::vector<const Leftover*>* fewest = nullptr;
    for (const std::size_t word : telling_words_[&removal]) {
        const auto& files = files_with_word_[word];
        if (fewest == nullptr || files.size() < fewest->size()) fewest = &files;
    }
    if (fewest == nullptr || fewest->empty()) return std::nullopt;
    const std::string old = collection_.old_content(*removal.file);
    for (const Leftover* file : *fewest) {
        if (file->size > 4 * old.size() || 2 * file->size < old.size()) continue;
        if ((compared_bytes_ += old.size() + file->size + 4096) > limits::searched_file_bytes)
            return removal.is_only_copy ? std::optional(file->path) : std::nullopt;
        const std::string other = content_of(*file);
        // A file that has most of the same lines was already judged by the search for copies.
        Lines lines(old);
        const std::size_t weight = lines.weight();
        lines.remove(other);
        if (2 * lines.weight() > weight && share_of_words_kept(old, "", other) == 1) return file->path;
    }
    return std::nullopt;
}

std::string ReformatSearch::content_of(const Leftover& file) const {
    return file.content
               ? *file.content
               : read_plain(collection_.request.layers.storage, file.stored, limits::searched_file_bytes).value_or("");
}

}  // namespace cordon::workspace
