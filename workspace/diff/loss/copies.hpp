#pragma once

#include <string>
#include <vector>

#include "workspace/diff/loss/content.hpp"
#include "workspace/diff/loss/leftovers.hpp"

namespace cordon::workspace {

// Looks for some contents in many files at once, reading each file one time. A content is found as a whole copy, or
// by its lines, which may be edited, reordered, appended to another file, split over several or packed in an archive.
class CopySearch {
public:
    // Adds a content to look for, and returns its number. `lines` are the lines to match, and `id` is its blob id.
    std::size_t look_for(std::string_view content, const Lines& lines, std::string_view id = {});
    [[nodiscard]] std::size_t count() const { return weights_.size(); }

    struct Find {
        std::size_t number = 0;
        double share = 0;  // how much of the content the group's files hold together
        const Leftover* most_in = nullptr;
    };
    struct Result {
        std::vector<std::vector<Find>> groups;  // what each group of files holds
        std::vector<const Leftover*> unread;    // too large
        std::vector<const Leftover*> closed;    // packed in a way that cannot be opened here
        std::vector<const Leftover*> uncompiled;
    };
    // `root` is the folder that the files' stored paths start at.
    [[nodiscard]] Result search(int root, const std::vector<Leftover>& files) const;

private:
    struct Line {
        std::size_t length = 0;
        std::vector<std::size_t> numbers;
    };
    class Group;

    std::vector<std::size_t> weights_;
    std::unordered_map<std::size_t, Line> lines_;              // by hash
    std::unordered_map<std::size_t, std::size_t> by_content_;  // numbers, by the hash of the whole
    std::unordered_map<std::string, std::size_t> by_short_id_;
};

}  // namespace cordon::workspace
