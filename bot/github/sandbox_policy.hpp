#pragma once

#include "bot/commands/job.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

// The command's policy from the default branch, with what the bot always adds: the files that steer it are
// protected, and a command that runs code has no route to GitHub.
Json sandbox_policy(const Job& job, Reader& reader);

}  // namespace cordon::bot
