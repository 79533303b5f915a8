#pragma once

#include <vector>
#include "base/json.hpp"
#include "bot/state/item.hpp"

namespace cordon::bot {

// Notes which of a commit's check runs and statuses, as GraphQL lists them, have failed or are pending.
void add_checks(Pull& pull, const std::vector<Json>& checks);
// A workflow that awaits approval, is queued or could not start has no check runs. It shows only among these.
bool has_workflow_that_never_ran(const std::vector<Json>& workflow_runs);

}  // namespace cordon::bot
