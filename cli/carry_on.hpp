#pragma once

#include <optional>
#include <string>

#include "agents/agent.hpp"
#include "cli/commands.hpp"
#include "supervisor/layers/kept_runs.hpp"

// --continue and --from.
namespace cordon::cli {

struct Continuation {
    std::unique_ptr<supervisor::EarlierRun> run;  // empty unless the operator asked to carry on
    std::string conversation;                     // the agent's, if that run has one
};

// Finds the run to carry on from, or throws an Error that says why there is none. With an agent, it takes the latest
// run that has a conversation. It also obeys the agent's own options for resuming, and takes them out of `passed_on`.
Continuation find_continuation(const RunArguments& arguments, const policy::Policy& policy,
                               const agents::Agent* agent = nullptr, std::vector<std::string>* passed_on = nullptr);

// What the agent cannot know from its conversation, such as that the check failed. It may be empty.
std::string news_since(const supervisor::EarlierRun& run);

}  // namespace cordon::cli
