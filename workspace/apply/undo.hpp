#pragma once

#include "workspace/apply/apply.hpp"
#include "workspace/apply/transaction.hpp"

namespace cordon::workspace {

// Call it before `changes` are made. The record holds the user's files as they were, so it must stay private.
void write_undo_record(const ApplyRequest& request, const StartingTree& tree, const TreeChanges& changes);

}  // namespace cordon::workspace
