#pragma once

#include <string>
#include <vector>

#include "workspace/diff/differences.hpp"

// Leaving something out of a patch must never turn into a loss. If a run moved a file to a place that does not come
// back, applying the other half of that move would destroy the file.
namespace cordon::workspace {

// Takes out of the patch each deletion or revert whose content went to a place that does not come back. Where it is
// unsure, or the change also holds new edits, it returns a sentence that says why the whole patch must be held.
std::vector<std::string> guard_against_loss(const Collection& collection, Differences& differences);

}  // namespace cordon::workspace
