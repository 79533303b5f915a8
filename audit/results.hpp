#pragma once

#include <string>
#include <vector>

#include "audit/records.hpp"
#include "base/json.hpp"

// The results of the set-up and the check, as the log, run.json and the reports give them.
namespace cordon::audit {

Json json_of(const SetupResult& setup);
Json json_of(const CheckResult& check);
SetupResult setup_from(const Json& json);
CheckResult check_from(const Json& json);

// The verdict, and then whatever a reviewer should know before relying on it.
std::vector<std::string> describe(const CheckResult& check);
std::string describe(const SetupResult& setup);

}  // namespace cordon::audit
