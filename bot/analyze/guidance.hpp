#pragma once

#include <string>
#include "bot/commands/job.hpp"
#include "bot/github/git.hpp"

namespace cordon::bot {

// What the maintainers wrote for whoever changes these files, all from the base branch, as sections of a prompt.
std::string guidance_for(const Job& job, const Diff& diff, const Git& git);
std::string guidance_section(const std::string& path, std::string_view text);

}  // namespace cordon::bot
