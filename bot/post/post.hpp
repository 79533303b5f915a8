#pragma once

#include <string>

#include "bot/gate/gate.hpp"

namespace cordon::bot {

// Shows that a request has begun, or refuses it before anything is spent if its result could not be pushed.
void start(const Job& job, Reader& reader, const Environment& environment);

// Checks what analyze left in `folder` and publishes it, or tells the asker why not. It then does or starts whatever is
// due next on the item. Returns false if the run failed.
bool post(const Decision& decision, const std::string& folder, Reader& reader, const Environment& environment,
          bool dry_run);
// Ends a run whose request was dropped on the way: its status comment says so, and the item's next work begins.
void wind_up(const Decision& decision, const std::string& key, Reader& reader, const Environment& environment);

}  // namespace cordon::bot
