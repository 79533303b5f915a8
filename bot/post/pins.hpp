#pragma once

#include "bot/commands/job.hpp"
#include "bot/github/client.hpp"
#include "bot/github/git.hpp"

namespace cordon::bot {

// Finds the commits of the owner's other repositories that the layer pins, and whose pull requests have since been
// rebased or merged. It notes them in the layer, and moves those that it can in a commit on top.
void move_pins(RebasedLayer& layer, bool has_layers_above, const Repository& repository, Client& client,
               const Git& git);

}  // namespace cordon::bot
