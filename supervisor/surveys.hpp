#pragma once

#include <optional>
#include <string>

#include "supervisor/kernel/channel.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/worker.hpp"

namespace cordon::supervisor {

// The worker that reads the checkouts before a run. Make it early: it takes as long to start as to do its work.
class Surveyor {
public:
    Surveyor();

    std::optional<std::string> origin_url(const std::string& workspace);

    // Its last task: to search each checkout of the plan for credentials. The worker's result is for add_survey.
    // If a patch is to be made, `starting_point` is an empty file for an encoded workspace::StartingPoint.
    void start_survey(const SandboxPlan& plan, const policy::Policy& policy, const workspace::GitEnvironment& git,
                      int starting_point = -1);
    Worker& worker() { return worker_; }

private:
    void ask(Say kind, std::string_view text, const std::vector<int>& fds) const;

    std::pair<Channel, Channel> ends_ = Channel::make_pair();
    Worker worker_;
};

// Adds a survey to the plan: each checkout's masks, the git folders outside it that it needs, and the caller's git
// settings.
void add_survey(SandboxPlan& plan, std::string_view findings);

}  // namespace cordon::supervisor
