#include "workspace/digests.hpp"

// The low-level calls need no provider, whose loading would cost every run more than a millisecond.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <initializer_list>

namespace cordon::workspace {
namespace {

std::string sha1_of(std::initializer_list<std::string_view> pieces) {
    std::string digest(sha1_bytes, '\0');
    SHA_CTX context;
    SHA1_Init(&context);
    for (const std::string_view piece : pieces) SHA1_Update(&context, piece.data(), piece.size());
    SHA1_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
    return digest;
}

}  // namespace

std::string raw_digest(std::string_view bytes, std::size_t size) {
    if (size == sha1_bytes) return sha1_of({bytes});
    std::string digest(sha256_bytes, '\0');
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes.data(), bytes.size());
    SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
    return digest;
}

std::string blob_id(std::string_view content) {
    return hexadecimal(sha1_of({"blob " + std::to_string(content.size()) + '\0', content}));
}

std::string hexadecimal(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const unsigned char byte : bytes) text += {digits[byte >> 4], digits[byte & 15]};
    return text;
}

}  // namespace cordon::workspace
