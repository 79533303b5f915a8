#include "workspace/diff/loss/neighbours.hpp"

#include <algorithm>

#include "workspace/tree/files.hpp"

namespace cordon::workspace {

Neighbours::Neighbours(const Collection& collection, const std::vector<std::string_view>& going, CopySearch& search)
    : collection_(collection), search_(search), first_number_(search.count()), going_(going.begin(), going.end()) {
    constexpr std::size_t most_places = 32;
    std::set<std::pair<std::string_view, std::string_view>> places;
    for (const std::string_view path : going) {
        if (places.size() == most_places || !places.emplace(parent_of(path), ending_of(path)).second) continue;
        // Take the nearest files with the same ending, and then the nearest with any ending.
        for (const std::string_view ending : {ending_of(path), std::string_view()}) {
            for (std::string_view folder = parent_of(path);; folder = parent_of(folder)) {
                const ListedFolder* listed = collection.tree.listing().folder(folder);
                if ((listed != nullptr && add_from(*listed, ending)) || folder.empty()) break;
            }
        }
    }
}

// Adds a few files from `top` and the folders below it, which come straight after it in the listing.
bool Neighbours::add_from(const ListedFolder& top, std::string_view ending) {
    constexpr std::ptrdiff_t most_folders = 50;
    constexpr int enough = 3;
    Listing& listing = collection_.tree.listing();
    const ListedFolder* end = &listing.data().folders.back() + 1;
    int added = 0;
    for (const ListedFolder* folder = &top; folder != end && folder - &top < most_folders; ++folder) {
        if (!relative_to(top.path, folder->path)) break;
        for (const StartingFile& file : listing.files_in(folder->path)) {
            if (!file.permissions || !file.name.ends_with(ending) || file.name.starts_with('.')) continue;
            if (add(child_of(folder->path, file.name)) && ++added == enough) return true;
        }
    }
    return added > 0;
}

bool Neighbours::add(const std::string& path) {
    constexpr std::size_t largest = 1 << 20;
    if (going_.contains(path)) return false;
    if (paths_.contains(path)) return true;
    // Both versions are added, because the run may have copied the file before or after editing it.
    for (const int root : {collection_.request.after, collection_.tree.fd()}) {
        const auto status = status_of(root, path);
        if (!status || status->st_size == 0 || static_cast<std::size_t>(status->st_size) > largest) break;
        const std::string content = read_plain(root, path, largest).value_or("");
        if (search_.look_for(content, Lines(content)) < first_number_) {
            names_of_look_alikes_.emplace(name_of(path));
        }
        paths_.insert(path);
    }
    return paths_.contains(path);
}

std::set<const Leftover*> Neighbours::copies_in(const std::vector<CopySearch::Find>& group,
                                                const std::vector<Leftover>& files) const {
    // A build may keep only half of a file's lines, so a neighbour counts as copied if about as much of it is found as
    // of a removed file. A neighbour that only shares boilerplate with a removed file falls short of that.
    double fullest = 0.5;
    for (const CopySearch::Find& find : group) {
        if (find.number < first_number_) fullest = std::max(fullest, 0.9 * find.share);
    }
    std::set<const Leftover*> copies;
    for (const CopySearch::Find& find : group) {
        if (find.number >= first_number_ && find.share >= fullest) copies.insert(find.most_in);
    }
    if (group.empty() || names_of_look_alikes_.empty()) return copies;
    for (const Leftover& file : files) {
        if (file.group == group.front().most_in->group &&
            names_of_look_alikes_.contains(std::string(name_of(file.path))))
            copies.insert(&file);
    }
    return copies;
}

}  // namespace cordon::workspace
