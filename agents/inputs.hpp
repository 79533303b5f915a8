#pragma once

#include <string>

#include "policy/policy.hpp"

// Reads the texts that an operator gives to any agent. Each function throws an Error that names the faulty source.
namespace cordon::agents {

inline constexpr std::size_t longest_prompt = 8 << 20;

// Returns the bytes without their BOM. Throws unless they are UTF-8 text.
std::string checked_text(std::string_view bytes, std::string_view source);
// Reads a file that an option names, and checks it as checked_text() does.
std::string read_text(const std::string& path, const policy::Policy& policy, std::size_t limit);
// Reads and checks a JSON Schema for the answer, and returns it on one line.
std::string read_schema(const std::string& path, const policy::Policy& policy);

}  // namespace cordon::agents
