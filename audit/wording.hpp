#pragma once

#include <string>
#include <string_view>

// Phrases that the closing summary and the reports share.
namespace cordon::audit {

// Cuts text that is longer than `limit` bytes at a character boundary, and appends "...".
std::string shortened(std::string_view text, std::size_t limit);
std::string dollars(double amount);
// Escapes the "##[" that starts a command in GitHub Actions, without changing the JSON's value, and adds a newline.
// The JSON must be pure ASCII, so that nothing else in it can control a terminal.
std::string inert_json(std::string_view ascii);

}  // namespace cordon::audit
