#include "workspace/diff/loss/copies.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "workspace/diff/archives.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// A line that occurs in more contents than this, such as "}", identifies none of them.
constexpr std::size_t most_sharers = 16;
constexpr std::size_t short_id_size = 7;

}  // namespace

// Adds up what the files of one group hold.
class CopySearch::Group {
public:
    explicit Group(const CopySearch& search) : search_(search) {}

    void add_whole(const Leftover& file, std::string_view content) {
        const auto found = search_.by_content_.find(std::hash<std::string_view>()(content));
        if (found != search_.by_content_.end()) tallies_[found->second].whole_copy = &file;
    }

    void add_lines(const Leftover& file, std::string_view text) {
        std::unordered_map<std::size_t, std::size_t> in_file;
        Lines::for_each(text, [&](std::size_t hash, std::string_view words) {
            // A git patch that names a content's id counts as a copy of it, even if it holds none of its lines.
            if (const auto dots = words.find(".."); words.starts_with("index ") && dots != std::string_view::npos) {
                const auto named = search_.by_short_id_.find(std::string(words.substr(dots + 2, short_id_size)));
                if (named != search_.by_short_id_.end()) tallies_[named->second].whole_copy = &file;
            }
            const auto line = search_.lines_.find(hash);
            if (line == search_.lines_.end() || line->second.numbers.size() > most_sharers) return;
            if (!seen_.insert(hash).second) return;
            for (const std::size_t number : line->second.numbers) in_file[number] += line->second.length;
        });
        for (const auto& [number, weight] : in_file) {
            Tally& tally = tallies_[number];
            tally.weight += weight;
            if (weight > tally.most) std::tie(tally.most, tally.most_in) = std::pair(weight, &file);
        }
    }

    [[nodiscard]] std::vector<Find> finds() const {
        std::vector<Find> all;
        for (const auto& [number, tally] : tallies_) {
            if (tally.whole_copy != nullptr) {
                all.push_back({number, 1, tally.whole_copy});
            } else {
                const auto share = static_cast<double>(tally.weight) / static_cast<double>(search_.weights_[number]);
                all.push_back({number, share, tally.most_in});
            }
        }
        return all;
    }

private:
    struct Tally {
        std::size_t weight = 0;
        std::size_t most = 0;
        const Leftover* most_in = nullptr;
        const Leftover* whole_copy = nullptr;
    };

    const CopySearch& search_;
    std::unordered_set<std::size_t> seen_;
    std::map<std::size_t, Tally> tallies_;
};

std::size_t CopySearch::look_for(std::string_view content, const Lines& lines, std::string_view id) {
    const auto [known, is_new] = by_content_.emplace(std::hash<std::string_view>()(content), weights_.size());
    const std::size_t number = known->second;
    if (!id.empty()) by_short_id_.emplace(id.substr(0, short_id_size), number);
    if (!is_new) return number;
    weights_.push_back(0);
    for (const auto& [hash, length] : lines.lengths()) {
        Line& line = lines_[hash];
        if (line.numbers.size() > most_sharers) continue;
        line.length = length;
        line.numbers.push_back(number);
        weights_[number] += length;
        if (line.numbers.size() <= most_sharers) continue;
        for (const std::size_t sharer : line.numbers) weights_[sharer] -= length;
    }
    return number;
}

CopySearch::Result CopySearch::search(int root, const std::vector<Leftover>& files) const {
    // Files in build folders and large files go last, so that they are the ones missed if the limit is reached.
    std::vector<const Leftover*> in_order;
    for (const Leftover& file : files) in_order.push_back(&file);
    std::ranges::sort(in_order, {}, [](const Leftover* file) { return std::pair(file->in_build_folder, file->size); });

    Result result;
    std::map<std::string_view, Group> groups;
    std::size_t room = limits::searched_bytes;
    for (const Leftover* file : in_order) {
        const bool fits = file->size <= std::min(room, limits::searched_file_bytes);
        const auto content = file->content ? file->content
                             : fits        ? read_plain(root, file->stored, limits::searched_file_bytes)
                                           : std::nullopt;
        if (!content) {
            result.unread.push_back(file);
            continue;
        }
        room -= file->size;
        Group& group = groups.try_emplace(file->group, *this).first->second;
        group.add_whole(*file, *content);
        if (is_compiled(*content)) continue;
        result.uncompiled.push_back(file);
        group.add_lines(*file, *content);
        if (!is_packed(*content)) continue;
        const std::size_t limit = std::min(room, limits::searched_file_bytes);
        const auto text = unpacked(*content, limit);
        // A failed unpacking is charged the most that it could have inflated.
        room -= std::min(room, text ? text->size() : std::min(limit, 1000 * file->size));
        if (text) {
            group.add_whole(*file, *text);
            group.add_lines(*file, *text);
        } else {
            result.closed.push_back(file);
        }
    }
    for (const auto& [name, group] : groups) result.groups.push_back(group.finds());
    return result;
}

}  // namespace cordon::workspace
