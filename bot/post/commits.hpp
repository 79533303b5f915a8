#pragma once

#include <string>
#include "bot/commands/effects.hpp"
#include "bot/github/git.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

// Makes the commit on GitHub, and returns its id. `git` must hold its parent, if it is for a fork or has none.
std::string publish_commit(const Commit& commit, Reader& reader, const Git* git);

}  // namespace cordon::bot
