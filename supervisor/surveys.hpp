#pragma once

#include <functional>
#include <string>
#include <vector>

#include "supervisor/known_secrets.hpp"
#include "supervisor/plan/plan.hpp"

namespace cordon::supervisor {

struct SurveyTask {
    const policy::Policy& policy;
    const workspace::GitEnvironment& git;
    const KnownSecrets& secrets;
    std::string state;
    int starting_point = -1;  // if a patch is to be made, an empty file for an encoded workspace::StartingPoint
    // Called now and then during a long search. It throws to end it.
    std::function<void()> check_in = [] {};
};

// Has a worker search all that the plan shows of the caller's files, and finishes the plan with what it found: the
// masks, the git folders that checkouts need, and the caller's git settings. Returns what was kept from the agent.
std::vector<audit::Hidden> add_survey(SandboxPlan& plan, const SurveyTask& task);

}  // namespace cordon::supervisor
