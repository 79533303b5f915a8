#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

// Checks on JSON from strangers.
namespace cordon {

// The library copies, prints and validates by recursion, so call this first. A callback in its parser could limit the
// depth too, but makes parsing quadratic.
bool is_deeper_than(int depth, const nlohmann::json& value);

// The first way in which `value` breaks a JSON Schema. Throws if the schema is not one.
std::optional<std::string> first_misfit(const nlohmann::json& value, const nlohmann::json& schema);

}  // namespace cordon
