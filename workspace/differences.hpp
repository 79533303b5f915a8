#pragma once

#include <vector>

#include "audit/records.hpp"
#include "workspace/collect.hpp"
#include "workspace/judge.hpp"

namespace cordon::workspace {

struct Differences {
    std::vector<Proposal> proposals;      // each with the ruling on its own path
    std::vector<audit::Change> left_out;  // what is not even proposed: whole folders, special files, setuid bits
    bool complete = true;                 // false if there were too many to look at
};

// Compares the starting tree with the overlay, only where the upper layer says that they may differ.
Differences find_differences(const CollectRequest& request, StartingTree& tree, Judge& judge);

}  // namespace cordon::workspace
