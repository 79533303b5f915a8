#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "workspace/diff/loss/leftovers.hpp"
#include "workspace/diff/loss/removals.hpp"

namespace cordon::workspace {

// Finds where a deleted file went if it was laid out anew, so that it has the same words on other lines.
class ReformatSearch {
public:
    // Comparing every pair would take too long, so this looks for a few words of each deleted file in one pass.
    ReformatSearch(const Collection& collection, const std::vector<const Removal*>& removals,
                   const std::vector<const Leftover*>& files);

    // The path of one of the files that is of similar size, and has all of the deleted file's words.
    std::optional<std::string> reformatted_into(const Removal& removal);

private:
    [[nodiscard]] std::string content_of(const Leftover& file) const;

    const Collection& collection_;
    std::map<const Removal*, std::set<std::size_t>> telling_words_;
    std::unordered_map<std::size_t, std::vector<const Leftover*>> files_with_word_;
    std::size_t compared_bytes_ = 0;
};

}  // namespace cordon::workspace
