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
    void start_survey(const SandboxPlan& plan, const policy::Policy& policy);
    Worker& worker() { return worker_; }

private:
    void ask(Say kind, std::string_view text, const std::vector<int>& fds) const;

    std::pair<Channel, Channel> ends_ = Channel::make_pair();
    Worker worker_;
};

// Adds a survey to the plan: each checkout's masks, and the git folders outside it that it needs.
// Returns the workspace's listing, for making and applying a patch.
std::string add_survey(SandboxPlan& plan, Strings findings);

}  // namespace cordon::supervisor
