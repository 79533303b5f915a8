#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Looking inside tar, gzip and zip files.
namespace cordon::workspace {

// An archive, or a compressed or encrypted file.
bool is_packed(std::string_view content);
// Returns a tar, gzip or zip file's contents as one text. Returns nothing for other formats, or past `limit` bytes.
std::optional<std::string> unpacked(std::string_view content, std::size_t limit);
// Returns what is compressed in the file, in archives within it too, as far as it can be read and up to about `limit`.
std::string all_compressed_in(std::string_view content, std::size_t limit);

}  // namespace cordon::workspace
