#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"
#include "supervisor/workers/known_secrets.hpp"

namespace cordon::supervisor {

struct SurveyTask {
    const policy::Policy& policy;
    const workspace::GitEnvironment& git;
    const KnownSecrets& secrets;
    std::string state;
    std::string search_path;  // for git
    int starting_point = -1;  // if a patch is to be made, an empty file for an encoded workspace::StartingPoint
    // Called now and then during a long search.
    std::function<void()> throw_if_cancelled = [] {};
};

struct FinishedPlan {
    sandbox::SandboxPlan plan;
    std::vector<audit::Hidden> hidden;  // the files that are hidden from the agent, or shown with secrets blanked
    std::string place;                  // the branch or commit that is checked out
    Fd lock;                            // keeps the copy of /etc that the plan shows
};

// Has a worker search the caller's files that the draft shows. Returns the plan with the findings added: the masks, the
// git folders that checkouts need, and the caller's git settings.
FinishedPlan survey_and_finish(sandbox::SandboxPlan draft, const SurveyTask& task);

}  // namespace cordon::supervisor
