#include "workspace/diff/loss/reformats.hpp"

#include <algorithm>

#include "workspace/diff/loss/content.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Returns the hashes of a few words taken as if by chance, and of the few longest, which are often the rarest.
std::set<std::size_t> telling_words_of(std::string_view text) {
    using Ranked = std::set<std::pair<std::size_t, std::size_t>>;
    const auto offer = [](Ranked& best, Ranked::value_type word) {
        constexpr std::size_t most_words = 16;
        if (best.size() == most_words && word < *best.begin()) return;
        if (best.insert(word).second && best.size() > most_words) best.erase(best.begin());
    };
    Ranked any;
    Ranked longest;
    for_each_words_hash(text, [&](std::size_t hash, std::size_t length) {
        offer(any, {0, hash});
        offer(longest, {length, hash});
    });
    any.merge(longest);
    std::set<std::size_t> words;
    for (const auto& [length, hash] : any) words.insert(hash);
    return words;
}

}  // namespace

ReformatSearch::ReformatSearch(const Collection& collection, const std::vector<const Removal*>& removals,
                               const std::vector<const Leftover*>& files)
    : collection_(collection) {
    std::size_t largest = 0;
    for (const Removal* removal : removals) {
        if (files.empty() || removal->successor || removal->file->old_size < 24) continue;
        largest = std::max(largest, removal->file->old_size);
        const auto& words = telling_words_[removal] = telling_words_of(collection_.old_content(*removal->file));
        for (const std::size_t word : words) files_with_word_[word];
    }
    for (const Leftover* file : files) {
        if (file->size > 4 * largest) continue;
        for_each_words_hash(content_of(*file), [&](std::size_t word, std::size_t) {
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
            return removal.is_only_copy ? std::optional("one of too many like files to compare, such as " + file->path)
                                        : std::nullopt;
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
