#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/diff/loss/copies.hpp"

namespace cordon::workspace {

// A few files that stay, from near those that go. A place that holds copies of them too was filled by a build or a
// backup, which took no notice of which files would be deleted.
class Neighbours {
public:
    // Adds their contents to `search`, which already has those of the files that go.
    Neighbours(const Collection& collection, const std::vector<std::string_view>& going, CopySearch& search);

    // The files of a group that hold their copies.
    [[nodiscard]] std::set<const Leftover*> copies_in(const std::vector<CopySearch::Find>& group,
                                                      const std::vector<Leftover>& files) const;

private:
    bool add_from(const ListedFolder& top, std::string_view ending);
    bool add(const std::string& path);

    const Collection& collection_;
    CopySearch& search_;
    std::size_t first_number_;  // lower ones are those of files that go
    std::set<std::string_view> going_;
    std::set<std::string> paths_;
    std::set<std::string> names_of_look_alikes_;  // of those with the very content of a file that goes
};

}  // namespace cordon::workspace
