#pragma once

#include "workspace/apply/apply.hpp"
#include "workspace/rules/judge.hpp"

namespace cordon::workspace {

// The checkout, locked so that only one apply or undo changes it at a time.
class LockedTree {
public:
    // If `listing` is null, the tree is walked again.
    LockedTree(const Target& target, const ListingData* listing);

    StartingTree& tree() { return tree_; }
    Judge& judge() { return judge_; }
    [[nodiscard]] const PathRules& rules() const { return rules_; }

private:
    std::string path_;
    ListingData own_listing_;
    StartingTree tree_;
    PathRules rules_;
    Judge judge_;
};

}  // namespace cordon::workspace
