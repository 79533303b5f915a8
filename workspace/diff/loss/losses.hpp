#pragma once

#include <string>
#include <vector>

#include "workspace/diff/differences.hpp"

// Leaving something out of a patch must never turn into a loss. If a run moved a file to a place that does not come
// back, applying the other half of that move would destroy the file.
namespace cordon::workspace {

// Takes out of the patch each deletion or revert whose content went to such a place. Where it cannot be sure, or the
// change is more than that, it returns a sentence instead, for which the whole patch is to be held.
std::vector<std::string> guard_against_loss(const Collection& collection, Differences& differences);

}  // namespace cordon::workspace
