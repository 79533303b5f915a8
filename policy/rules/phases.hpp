#pragma once

#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "policy/rules/remedy.hpp"

// What the set-up and the check may do, and whether one run may follow on from another.
namespace cordon::policy {

// The policy for the set-up's or the check's sandbox, which may start what fix mode may and reaches neither the model
// nor GitHub's route.
Policy policy_for(Phase phase, Policy run);
Policy without_rule_secrets(Policy policy);

// Rewords remedies for the phase in which something was refused.
void fit_to_phase(Remedies& remedies, Phase phase);

// What a policy lets the agent learn or do, and what it hides, each in words that can be compared and shown.
struct Reach {
    std::vector<std::string> granted;
    std::vector<std::string> hidden;  // patterns of files, and after a "!" whatever else is refused
};
Reach reach_of(const Policy& policy);
// What the earlier policy allowed and the present one does not.
std::vector<std::string> lost_reach(const Reach& earlier, const Reach& now);

}  // namespace cordon::policy
