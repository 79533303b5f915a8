#include "workspace/tree/digests.hpp"

#include <fmt/core.h>

#include <initializer_list>

#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cordon::workspace {
namespace {

std::string digest_of(std::initializer_list<std::string_view> pieces, std::size_t size) {
    Hasher hasher(size == sha1_bytes ? Hash::sha1 : Hash::sha256);
    for (const std::string_view piece : pieces) hasher.add(piece);
    return hasher.finish();
}

std::string blob_id_of_size(std::string_view content, std::size_t size) {
    return hexadecimal(digest_of({"blob " + std::to_string(content.size()) + '\0', content}, size));
}

}  // namespace

std::string raw_digest(std::string_view bytes, std::size_t size) {
    return digest_of({bytes}, size);
}

std::string blob_id(std::string_view content) {
    return blob_id_of_size(content, sha1_bytes);
}

bool is_stored_as(std::string_view content, std::string_view id) {
    const std::size_t size = id.size() / 2;
    if (size != sha1_bytes && size != sha256_bytes) return false;
    if (blob_id_of_size(content, size) == id) return true;
    const std::string pointer = fmt::format("{}{}\nsize {}\n", lfs_pointer_start,
                                            hexadecimal(raw_digest(content, sha256_bytes)), content.size());
    if (blob_id_of_size(pointer, size) == id) return true;
    if (!contains(content, "\r\n")) return false;
    std::string with_line_feeds;
    for (auto at = content.find("\r\n"); at != std::string_view::npos; at = content.find("\r\n")) {
        with_line_feeds += content.substr(0, at);
        content.remove_prefix(at + 1);
    }
    return blob_id_of_size(with_line_feeds += content, size) == id;
}

}  // namespace cordon::workspace
