#pragma once

#include <string>

#include "policy/rules/remedy.hpp"

namespace cordon::policy {

// One decision. The proxy, `policy explain`, the audit and the refusal message all show this same value.
struct Verdict {
    bool allowed = false;
    std::string reason;  // such as "host not allowed", or the rule that allowed the request
    Remedies remedies;   // what would allow it; empty if nothing would

    [[nodiscard]] std::string cure() const { return cure_of(remedies); }
};

}  // namespace cordon::policy
