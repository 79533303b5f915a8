#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

namespace cordon {

// Describes the first way in which `value` breaks a JSON Schema, if any. Throws if the schema is invalid.
std::optional<std::string> first_misfit(const Json& value, const Json& schema);

}  // namespace cordon
