#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/path_rules.hpp"
#include "workspace/starting_tree.hpp"

namespace cordon::workspace {

// A change to one file or symlink.
struct Proposal {
    std::string path;
    FileMode old_mode = FileMode::absent;
    FileMode new_mode = FileMode::absent;
    std::string link_target;  // when the new mode is symlink
    std::size_t bytes = 0;    // old and new together
    Ruling ruling;
};

// Decides what may reach the starting tree. Making a patch and applying one both ask it, so they cannot disagree.
class Judge {
public:
    Judge(StartingTree& tree, const PathRules& rules);

    // A ruling if nothing below the folder could be carried back.
    std::optional<Ruling> rule_on_folder(const std::string& path);
    Ruling rule_on_path(const Proposal& proposal);
    // Takes back those that are unsafe in the tree that all the accepted ones would make together.
    void rule_on_whole(std::vector<Proposal>& proposals);

private:
    void find_indirectly_protected();
    [[nodiscard]] bool protects_indirectly(const std::string& path, bool is_link) const;

    StartingTree& tree_;
    const PathRules& rules_;
    std::set<std::string, std::less<>> indirectly_protected_;
};

}  // namespace cordon::workspace
