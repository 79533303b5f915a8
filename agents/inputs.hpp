#pragma once

#include <string>

#include "policy/policy.hpp"

// The texts that an operator gives to any agent. Each function throws an Error that names the source and the cure.
namespace cordon::agents {

inline constexpr std::size_t longest_prompt = 8 << 20;

// The bytes without their BOM, if they are UTF-8.
std::string checked_text(std::string_view bytes, std::string_view source);
// The same, for a file that an option names.
std::string read_text(const std::string& path, const policy::Policy& policy, std::size_t limit);
// A JSON Schema for the answer, on one line.
std::string read_schema(const std::string& path, const policy::Policy& policy);

}  // namespace cordon::agents
