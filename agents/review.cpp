#include "agents/review.hpp"

#include <unistd.h>
#include <algorithm>
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"

namespace cordon::agents {

bool can_read_history(const policy::Policy& policy) {
    const auto allows_git = [](const std::string& name) {
        return is_word_in("@inspect @system git", name) || name.ends_with("/git");
    };
    return ::access((policy.workspace + "/.git").c_str(), F_OK) == 0 &&
           std::ranges::any_of(policy.programs, allows_git);
}

std::optional<ChangeRequest> change_to_review(const AgentOptions& options, const policy::Policy& policy) {
    if (options.base ? options.base->empty() : policy.mode != policy::Mode::review) return std::nullopt;
    if (!can_read_history(policy)) {
        if (options.base)
            fail("--base needs a git checkout as the workspace, and a policy that allows the program git");
        return std::nullopt;
    }
    const auto environment = Environment::of_process();
    ChangeRequest request{
        options.base.value_or(""),
        environment.get_or("GITHUB_BASE_REF", environment.get_or("CI_MERGE_REQUEST_DIFF_BASE_SHA", "")),
        policy.github.own_repository};
    const auto ref = split(environment.get("GITHUB_REF").value_or(""), '/');
    if (ref.size() == 4 && ref[1] == "pull" && policy::is_plain_name(ref[2])) request.pull_number = ref[2];
    return request;
}

}  // namespace cordon::agents
