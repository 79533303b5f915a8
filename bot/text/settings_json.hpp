#pragma once

#include "base/json.hpp"
#include "policy/config/jsonc.hpp"

namespace cordon::bot {

// A value from a settings file as plain JSON, without its comments.
Json json_of(const policy::Setting& setting);

}  // namespace cordon::bot
