#include "workspace/diff/archives.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>

namespace cordon::workspace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view gzip_start = "\x1f\x8b";
constexpr std::string_view zip_start = "PK\3\4";
// xz, bzip2, zstd, 7-Zip, lz4, lzip, RAR, and what openssl, age and gpg encrypt.
constexpr std::array closed_starts{"\3757zXZ"sv,
                                   "BZh"sv,
                                   "\x28\xb5\x2f\xfd"sv,
                                   "7z\xbc\xaf"sv,
                                   "\4\"M\x18"sv,
                                   "LZIP"sv,
                                   "Rar!"sv,
                                   "Salted__"sv,
                                   "age-encryption"sv,
                                   "\x8c\r\4"sv,
                                   "-----BEGIN PGP MESSAGE"sv};

bool is_tar(std::string_view content) {
    constexpr std::size_t magic_offset = 257;
    return content.size() > magic_offset && content.substr(magic_offset).starts_with("ustar");
}

bool can_be_opened(std::string_view content) {
    return content.starts_with(gzip_start) || content.starts_with(zip_start) || is_tar(content);
}

// Gathers archives' contents in one text.
class Unpacker {
public:
    explicit Unpacker(std::size_t limit) : limit_(limit) {}

    // Returns false if the archive is damaged or passes the limit. The text still gets what there is of it.
    bool add(std::string_view content) {
        if (content.starts_with(zip_start)) return add_zip(content);
        const std::size_t start = text.size();
        constexpr int with_gzip_header = 16 + MAX_WBITS;
        bool whole = false;
        // A gzip file can be several streams in a row.
        while (content.starts_with(gzip_start) && (whole = inflate(content, with_gzip_header))) {
        }
        note_member(start);
        return whole;
    }

    // Adds what is compressed in the members of a tar file. Each has a header of one block, with its size in octal.
    void add_from_tar(std::string_view tar) {
        constexpr std::size_t block = 512;
        constexpr std::size_t size_offset = 124;
        while (tar.size() >= block && has_room()) {
            std::string_view digits = tar.substr(size_offset, 12);
            digits.remove_prefix(std::min(digits.size(), digits.find_first_not_of(' ')));
            std::size_t size = 0;
            std::from_chars(digits.begin(), digits.end(), size, 8);
            const std::string_view member = tar.substr(block, size);
            // A tar file within this one needs no call, because its headers are whole blocks too.
            if (!is_tar(member) && can_be_opened(member)) add(member);
            tar.remove_prefix(is_tar(member) ? block
                                             : std::min(tar.size(), block + (size + block - 1) / block * block));
        }
    }

    void add_any(std::string_view content) {
        if (content.starts_with(gzip_start) || content.starts_with(zip_start)) {
            add(content);
        } else if (is_tar(content)) {
            add_from_tar(content);
        }
    }

    void add_inner_archives() {
        for (; !inner_.empty() && has_room(); inner_.pop_front()) {
            // This is a copy, because the text moves as it grows.
            add_any(text.substr(inner_.front().first, inner_.front().second));
        }
    }

    std::string text;

private:
    [[nodiscard]] bool has_room() const { return text.size() <= limit_; }

    void note_member(std::size_t start) {
        if (can_be_opened(std::string_view(text).substr(start))) inner_.emplace_back(start, text.size() - start);
    }

    // Takes one deflated stream off the start of `input`.
    bool inflate(std::string_view& input, int window_bits) {
        z_stream stream{.next_in = reinterpret_cast<const Bytef*>(input.data()),
                        .avail_in = static_cast<uInt>(input.size())};
        int result = ::inflateInit2(&stream, window_bits);
        std::array<char, 1 << 16> chunk;
        while (result == Z_OK && has_room()) {
            stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
            stream.avail_out = chunk.size();
            result = ::inflate(&stream, Z_NO_FLUSH);
            text.append(chunk.data(), chunk.size() - stream.avail_out);
        }
        input.remove_prefix(input.size() - stream.avail_in);
        ::inflateEnd(&stream);
        return result == Z_STREAM_END;
    }

    // Each member has a header of 30 bytes, a name, some extra fields, and then its data.
    bool add_zip(std::string_view zip) {
        constexpr std::size_t header_bytes = 30;
        constexpr unsigned encrypted_flag = 1;
        constexpr unsigned size_follows_flag = 8;
        constexpr unsigned stored = 0;
        constexpr std::size_t size_is_elsewhere = 0xffffffff;
        bool whole = true;
        while (zip.size() >= header_bytes && has_room()) {
            const auto number_at = [&](std::size_t at) {
                return static_cast<unsigned char>(zip[at]) + 256U * static_cast<unsigned char>(zip[at + 1]);
            };
            const unsigned flags = number_at(6);
            const unsigned method = number_at(8);
            std::size_t size = number_at(18) + (std::size_t{number_at(20)} << 16);
            zip.remove_prefix(std::min(zip.size(), header_bytes + number_at(26) + number_at(28)));
            const std::size_t start = text.size();
            if ((flags & encrypted_flag) != 0 || (method != stored && method != Z_DEFLATED)) {
                whole = false;
            } else if (method == stored) {
                if (size == size_is_elsewhere || (size == 0 && (flags & size_follows_flag) != 0))
                    size = zip.find(zip_start);
                text += zip.substr(0, size);
                zip.remove_prefix(std::min(zip.size(), size));
            } else {
                whole &= inflate(zip, -MAX_WBITS);
            }
            note_member(start);
            text += '\n';
            zip.remove_prefix(std::min(zip.size(), zip.find(zip_start)));
        }
        return whole && zip.size() < header_bytes;
    }

    std::size_t limit_;
    std::deque<std::pair<std::size_t, std::size_t>> inner_;  // the place and size of each archive in the text
};

}  // namespace

bool is_packed(std::string_view content) {
    return can_be_opened(content) ||
           std::ranges::any_of(closed_starts, [&](std::string_view start) { return content.starts_with(start); });
}

std::optional<std::string> unpacked(std::string_view content, std::size_t limit) {
    if (is_tar(content)) return std::string(content);
    Unpacker unpacker(limit);
    return unpacker.add(content) ? std::optional(std::move(unpacker.text)) : std::nullopt;
}

std::string all_compressed_in(std::string_view content, std::size_t limit) {
    Unpacker unpacker(limit);
    unpacker.add_any(content);
    unpacker.add_inner_archives();
    return std::move(unpacker.text);
}

}  // namespace cordon::workspace
