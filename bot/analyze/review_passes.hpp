#pragma once

#include "bot/analyze/runs.hpp"

namespace cordon::bot {

// Reviews the change in parts, and has a fresh model try to disprove each finding. Returns the survivors as one result
// of `review`, or null if no part could be reviewed.
Json review_in_passes(const Job& job, const Briefing& briefing, const Git& git, Runs& runs);

}  // namespace cordon::bot
