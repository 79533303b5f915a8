#pragma once

#include <string>
#include <vector>

namespace cordon::proxy {

// Takes out of GitHub's JSON the fields that carry credentials, and whatever comes from a repository that is neither
// in `scope` (lower-case "owner/name") nor said to be public. JSON that has neither stays as it is, byte for byte.
// Throws a Fault if text that needs checking is not JSON.
void scrub_github_json(std::string& json, const std::vector<std::string>& scope);

}  // namespace cordon::proxy
