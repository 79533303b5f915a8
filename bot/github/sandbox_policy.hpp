#pragma once

#include "bot/commands/job.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

// The command's policy from the default branch, with what the bot adds for a command that runs code: the shared
// set-up and check, protection for the files that steer the bot, and no route to GitHub.
Json sandbox_policy(const Job& job, Reader& reader);

}  // namespace cordon::bot
