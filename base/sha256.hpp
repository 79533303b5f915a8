#pragma once

#include <string>
#include <string_view>

// Each gives its digest in lower-case hexadecimal.
namespace cordon {

std::string sha256(std::string_view bytes);
// Of all of a file, without moving its offset.
std::string sha256_of_file(int file);

}  // namespace cordon
