#pragma once

#include <cstddef>
#include <string_view>

// What a file is, going by how it starts.
namespace cordon::workspace {

// Compiled code, and data that is packed so that no text shows in it.
bool is_compiled_or_packed(std::string_view start);
bool is_gzip(std::string_view start);

// No credential file is larger.
inline constexpr std::size_t largest_credential_file = 256 << 10;
// Such as "a private key", or empty if the text is no credential file.
std::string_view kind_of_credential(std::string_view text);

}  // namespace cordon::workspace
