#pragma once

#include <string>

#include "bot/gate/gate.hpp"

namespace cordon::bot {

// Takes merge-ready off as a review begins.
void start(const Job& job, Reader& reader, const Environment& environment);

// Checks what analyze left in `folder` and publishes it, or tells the asker why not. It then does or starts whatever is
// due next on the item. Returns false if the run failed.
bool post(const Decision& decision, const std::string& folder, Reader& reader, const Environment& environment,
          bool dry_run);

}  // namespace cordon::bot
