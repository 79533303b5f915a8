#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace cordon {

// SHA-1 is here only because git names its objects with it, and MD5 because dpkg records its files with it.
enum class Hash : std::uint8_t { sha1, sha256, md5 };

class Hasher {
public:
    explicit Hasher(Hash hash);

    Hasher& add(std::string_view bytes);
    // The digest as bytes. Call it once.
    std::string finish();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// These two give the digest in lower-case hexadecimal.
std::string sha256(std::string_view bytes);
// Reads all of the file, without moving its offset.
std::string sha256_of_file(int file);

}  // namespace cordon
