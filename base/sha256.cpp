#include "base/sha256.hpp"

#include <openssl/evp.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/openssl.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

// Looking an algorithm up takes longer than hashing a record, so each is looked up once.
const EVP_MD* algorithm_for(Hash hash) {
    start_openssl();
    if (hash == Hash::sha1) {
        static const EVP_MD* const sha1 = must(EVP_MD_fetch(nullptr, "SHA1", nullptr));
        return sha1;
    }
    if (hash == Hash::md5) {
        static const EVP_MD* const md5 = must(EVP_MD_fetch(nullptr, "MD5", nullptr));
        return md5;
    }
    static const EVP_MD* const sha256 = must(EVP_MD_fetch(nullptr, "SHA256", nullptr));
    return sha256;
}

}  // namespace

Hasher::Hasher(Hash hash) : context_(must(EVP_MD_CTX_new()), EVP_MD_CTX_free) {
    must(EVP_DigestInit_ex(context_.get(), algorithm_for(hash), nullptr));
}

Hasher& Hasher::add(std::string_view bytes) {
    must(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
    return *this;
}

std::string Hasher::finish() {
    std::string digest(EVP_MD_CTX_get_size(context_.get()), '\0');
    must(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr));
    return digest;
}

std::string sha256(std::string_view bytes) {
    return hexadecimal(Hasher(Hash::sha256).add(bytes).finish());
}

std::string sha256_of_file(int file) {
    constexpr std::size_t chunk_bytes = 1 << 16;
    Hasher hasher(Hash::sha256);
    for (std::size_t offset = 0, size = size_of(file); offset < size; offset += chunk_bytes)
        hasher.add(read_part(file, offset, std::min(chunk_bytes, size - offset), "a file"));
    return hexadecimal(hasher.finish());
}

}  // namespace cordon
