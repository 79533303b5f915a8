#pragma once

#include <string>

namespace cordon::policy {

// One decision. The proxy, `policy explain`, the audit and the refusal message all show this same value.
struct Verdict {
    bool allowed = false;
    std::string reason;  // "host not allowed"; for an allowed request, the rule behind it
    std::string cure;    // what would allow it, such as "--allow-host @pypi"; empty if nothing would
};

}  // namespace cordon::policy
