#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"
#include "policy/rules/network.hpp"

// A bundle is a named set of read-only rules for one package ecosystem, such as "@npm". Names include the "@".
namespace cordon::policy {

std::vector<std::string> bundle_names();
// Empty if there is no such bundle.
std::vector<NetworkRule> bundle_rules(std::string_view name);
std::optional<std::string> bundle_allowing(const HttpRequest& request);

}  // namespace cordon::policy
