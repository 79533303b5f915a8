#include "workspace/digests.hpp"

// The low-level calls need no provider, whose loading would cost every run more than a millisecond.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/core.h>
#include <openssl/sha.h>

#include <initializer_list>

#include "base/text.hpp"

namespace cordon::workspace {
namespace {

std::string digest_of(std::initializer_list<std::string_view> pieces, std::size_t size) {
    std::string digest(size, '\0');
    auto* result = reinterpret_cast<unsigned char*>(digest.data());
    if (size == sha1_bytes) {
        SHA_CTX context;
        SHA1_Init(&context);
        for (const std::string_view piece : pieces) SHA1_Update(&context, piece.data(), piece.size());
        SHA1_Final(result, &context);
    } else {
        SHA256_CTX context;
        SHA256_Init(&context);
        for (const std::string_view piece : pieces) SHA256_Update(&context, piece.data(), piece.size());
        SHA256_Final(result, &context);
    }
    return digest;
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

std::string hexadecimal(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text(2 * bytes.size(), '\0');
    for (std::size_t at = 0; const unsigned char byte : bytes) {
        text[at++] = digits[byte >> 4];
        text[at++] = digits[byte & 15];
    }
    return text;
}

}  // namespace cordon::workspace
