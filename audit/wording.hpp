#pragma once

#include <string>
#include <string_view>

// Phrases that the closing summary and the reports share.
namespace cordon::audit {

// At most `limit` bytes and "...", cut between characters.
std::string shortened(std::string_view text, std::size_t limit);
std::string dollars(double amount);
// Takes JSON in ASCII, where no character steers a terminal, and spells the Actions runner's "##[" another way. That
// stands only inside strings, so the value stays the same.
std::string inert_json(std::string_view ascii);

}  // namespace cordon::audit
