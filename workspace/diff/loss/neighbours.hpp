#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/diff/loss/copies.hpp"

namespace cordon::workspace {

// A sample of the files that the patch keeps, taken from near those that it removes. A place that holds copies of these
// too was filled by a build or a backup, so it is no sign that a removed file was moved there.
class Neighbours {
public:
    // Adds the neighbours' contents to `search`, which must already have the contents of the `going` files.
    Neighbours(const Collection& collection, const std::vector<std::string_view>& going, CopySearch& search);

    // Returns the files in a group that hold copies of neighbours.
    [[nodiscard]] std::set<const Leftover*> copies_in(const std::vector<CopySearch::Find>& group,
                                                      const std::vector<Leftover>& files) const;

private:
    bool add_from(const ListedFolder& top, std::string_view ending);
    bool add(const std::string& path);

    const Collection& collection_;
    CopySearch& search_;
    std::size_t first_number_;  // lower numbers in the search belong to removed files
    std::set<std::string_view> going_;
    std::set<std::string> paths_;
    std::set<std::string> names_of_look_alikes_;  // neighbours with the same content as a removed file
};

}  // namespace cordon::workspace
