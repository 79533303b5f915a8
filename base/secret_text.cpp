#include "base/secret_text.hpp"

#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <boost/url/decode_view.hpp>
#include <cstring>
#include <vector>

#include "base/error.hpp"

namespace cordon {
namespace {

// `fill` writes at most `room` bytes and returns their end.
template <typename Fill>
Secret build_secret(std::size_t room, Fill fill) {
    std::vector<char> scratch(room + 1);
    Secret secret(std::string_view(scratch.data(), fill(scratch.data())));
    ::explicit_bzero(scratch.data(), scratch.size());
    return secret;
}

}  // namespace

Secret joined(std::initializer_list<std::string_view> pieces) {
    std::size_t size = 0;
    for (const std::string_view piece : pieces) size += piece.size();
    return build_secret(size, [&](char* out) {
        for (const std::string_view piece : pieces) out = std::ranges::copy(piece, out).out;
        return out;
    });
}

Secret base64(std::string_view bytes) {
    return build_secret(bytes.size() / 3 * 4 + 4, [&](char* out) {
        return out + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out),
                                     reinterpret_cast<const unsigned char*>(bytes.data()),
                                     static_cast<int>(bytes.size()));
    });
}

std::optional<std::string> from_base64(std::string_view text) {
    const std::size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
    std::string bytes(text.size() / 4 * 3 + 3, '\0');
    const int size =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    if (size < 0 || static_cast<std::size_t>(size) != text.size() / 4 * 3 || text.size() % 4 != 0 ||
        text.find('=') < text.size() - padding)
        return std::nullopt;
    bytes.resize(size - padding);
    return bytes;
}

Secret url_safe(std::string_view base64_text) {
    return build_secret(base64_text.size(), [&](char* out) {
        return std::ranges::transform(base64_text, out, [](char c) { return c == '+' ? '-' : c == '/' ? '_' : c; }).out;
    });
}

Secret in_lower_case(std::string_view text) {
    const auto lowered = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
    return build_secret(text.size(), [&](char* out) { return std::ranges::transform(text, out, lowered).out; });
}

Secret in_hexadecimal(std::string_view bytes, std::string_view digits) {
    return build_secret(2 * bytes.size(), [&](char* out) {
        for (const unsigned char byte : bytes) {
            *out++ = digits[byte >> 4];
            *out++ = digits[byte & 15];
        }
        return out;
    });
}

Secret respelled(std::string_view text, std::string_view special, std::span<const std::string_view> spellings) {
    return build_secret(std::ranges::max(spellings, {}, &std::string_view::size).size() * text.size(), [&](char* out) {
        for (const char& letter : text) {
            const std::size_t at = special.find(letter);
            out = std::ranges::copy(at == special.npos ? std::string_view(&letter, 1) : spellings[at], out).out;
        }
        return out;
    });
}

Secret widened(std::string_view text) {
    return build_secret(2 * text.size(), [&](char* out) {
        for (std::size_t at = 0; at < text.size(); ++at) out[2 * at] = text[at];
        return out + 2 * text.size() - 1;
    });
}

Secret percent_decoded(std::string_view text) {
    const auto encoded = boost::urls::make_pct_string_view(text);
    if (!encoded) return {};
    const boost::urls::decode_view decoded = **encoded;
    return build_secret(text.size(), [&](char* out) { return std::copy(decoded.begin(), decoded.end(), out); });
}

Secret read_secret(int fd, std::size_t limit) {
    return build_secret(limit + 1, [&](char* out) {
        const char* end = out + limit + 1;
        while (const ssize_t count = check(::read(fd, out, end - out), "cannot read a secret's file")) out += count;
        return out;
    });
}

}  // namespace cordon
