#include "base/sha256.hpp"

// The low-level calls need no provider, whose loading would cost every run more than a millisecond.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

#include "base/fd.hpp"

namespace cordon {
namespace {

std::string finished(SHA256_CTX& context) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &context);
    constexpr std::string_view digits = "0123456789abcdef";
    std::string hex;
    hex.reserve(digest.size() * 2);
    for (const unsigned char byte : digest) {
        hex += digits[byte >> 4];
        hex += digits[byte & 15];
    }
    return hex;
}

}  // namespace

std::string sha256(std::string_view bytes) {
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes.data(), bytes.size());
    return finished(context);
}

std::string sha256_of_file(int file) {
    constexpr std::size_t chunk_bytes = 1 << 16;
    SHA256_CTX context;
    SHA256_Init(&context);
    for (std::size_t offset = 0, size = size_of(file); offset < size; offset += chunk_bytes) {
        const std::string chunk = read_part(file, offset, std::min(chunk_bytes, size - offset), "a file");
        SHA256_Update(&context, chunk.data(), chunk.size());
    }
    return finished(context);
}

}  // namespace cordon
