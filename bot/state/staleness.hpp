#pragma once

#include <optional>
#include "bot/state/next_step.hpp"

namespace cordon::bot {

// Labels an AI-assisted pull request, marks or unmarks a stale one, or closes it.
std::optional<Step> stale_step(const Item& item, const Config& config);
// How long the pull request may lie untouched.
int days_until_stale(const Item& item, const Staleness& periods);

}  // namespace cordon::bot
