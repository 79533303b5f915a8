#pragma once

#include "bot/commands/job.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

// Whether an outside author's item is past the day's allowance of automatic runs.
bool over_daily_limit(const Item& item, const CommandSpec& command, Reader& reader);
// Whether an outside author's request for another look is past the day's allowance of those.
bool over_daily_limit(const Request& request, const Item& item, Reader& reader);

}  // namespace cordon::bot
