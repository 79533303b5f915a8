#pragma once

#include <string>
#include "bot/commands/job.hpp"

// Puts the report of a run into words. The report holds what cordon saw, and not what the model says.
namespace cordon::bot {

// The model, the cost and the time, with a link to the audit.
std::string footer(const Job& job, const Json& report);
// Adds the footer to the main text among the effects.
void sign(Effects& effects, const std::string& footer);

// Whether the patch passed the check in a fresh sandbox.
bool is_verified(const Json& report);
// What cordon saw when it checked the edits, as paragraphs of their own.
std::string verdict(const Json& report);
// The hosts that were refused, with the cure; or nothing.
std::string refused_hosts(const Json& report);
// Why a run gave no result, and what to do about it. `error` counts if the report names no failure.
std::string cause_and_cure(const Job& job, const Json& report, const std::string& error);

}  // namespace cordon::bot
