#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

namespace cordon {

// The first way in which `value` breaks a JSON Schema. Throws if the schema is not one.
std::optional<std::string> first_misfit(const Json& value, const Json& schema);

}  // namespace cordon
