#pragma once

#include <cstddef>
#include <string_view>

// What a file is, going by how it starts.
namespace cordon::workspace {

// Whether a file that starts like this is compiled code, or data that is packed so that no text shows in it.
bool is_compiled_or_packed(std::string_view start);
bool is_gzip(std::string_view start);

// A larger file is assumed not to be a credential file.
inline constexpr std::size_t largest_credential_file = 256 << 10;
// Returns a description such as "a private key", or an empty string if the text is not a credential file.
std::string_view kind_of_credential(std::string_view text);

}  // namespace cordon::workspace
