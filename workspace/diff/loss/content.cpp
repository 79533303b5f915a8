#include "workspace/diff/loss/content.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_set>

namespace cordon::workspace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view gzip_start = "\x1f\x8b";
constexpr std::string_view zip_start = "PK\3\4";
// ELF, a static library, a Java class, WebAssembly and LLVM's bitcode.
constexpr std::array compiled_starts{"\177ELF"sv, "!<arch>\n"sv, "\xca\xfe\xba\xbe"sv, "\0asm"sv, "BC\xc0\xde"sv};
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

template <typename Starts>
bool starts_with_any(std::string_view content, const Starts& starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return content.starts_with(start); });
}

template <typename Visit>
void for_each_word(std::string_view line, Visit visit) {
    const auto is_letter = [](unsigned char byte) { return byte >= 0x80 || byte == '_' || std::isalnum(byte) != 0; };
    while (!line.empty()) {
        const std::size_t size = std::max<std::ptrdiff_t>(1, std::ranges::find_if_not(line, is_letter) - line.begin());
        if (static_cast<unsigned char>(line.front()) > ' ') visit(line.substr(0, size));
        line.remove_prefix(size);
    }
}

bool is_tar(std::string_view content) {
    constexpr std::size_t magic_offset = 257;
    return content.size() > magic_offset && content.substr(magic_offset).starts_with("ustar");
}

// Takes one deflated stream off the start of `input`. Returns false if it is damaged or passes the limit.
bool inflate_onto(std::string& text, std::string_view& input, int window_bits, std::size_t limit) {
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(input.data()),
                    .avail_in = static_cast<uInt>(input.size())};
    int result = ::inflateInit2(&stream, window_bits);
    std::array<char, 1 << 16> chunk;
    while (result == Z_OK && text.size() <= limit) {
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
bool unzip_onto(std::string& text, std::string_view zip, std::size_t limit) {
    constexpr std::size_t header_bytes = 30;
    constexpr unsigned encrypted_flag = 1;
    constexpr unsigned stored = 0;
    while (zip.size() >= header_bytes) {
        const auto number_at = [&](std::size_t at) {
            return static_cast<unsigned char>(zip[at]) + 256U * static_cast<unsigned char>(zip[at + 1]);
        };
        const unsigned method = number_at(8);
        if ((number_at(6) & encrypted_flag) != 0 || (method != stored && method != Z_DEFLATED)) return false;
        const std::size_t stored_size = number_at(18) + (std::size_t{number_at(20)} << 16);
        zip.remove_prefix(std::min(zip.size(), header_bytes + number_at(26) + number_at(28)));
        if (method == stored) {
            text += zip.substr(0, stored_size);
            zip.remove_prefix(std::min(zip.size(), stored_size));
        } else if (!inflate_onto(text, zip, -MAX_WBITS, limit)) {
            return false;
        }
        text += '\n';
        zip.remove_prefix(std::min(zip.size(), zip.find(zip_start)));
    }
    return true;
}

}  // namespace

Lines::Lines(std::string_view text) {
    constexpr std::size_t sampled_bytes = 128 << 10;
    const std::size_t one_in = text.size() / sampled_bytes + 1;
    for_each(text, [&](std::size_t hash, std::string_view line) {
        // The first few lines are always kept, or a text with few distinct lines could have an empty sample.
        if (hash % one_in == 0 || lengths_.size() < 16) lengths_.emplace(hash, line.size());
    });
}

void Lines::remove(std::string_view text) {
    for_each(text, [&](std::size_t hash, std::string_view) { lengths_.erase(hash); });
}

std::size_t Lines::weight() const {
    std::size_t total = 0;
    for (const auto& [hash, length] : lengths_) total += length;
    return total;
}

double share_of_words_kept(std::string_view old, std::string_view base, std::string_view now) {
    constexpr std::size_t most_words = 100'000;
    Lines own(old);
    Lines unchanged(base);
    own.remove(base);
    std::unordered_set<std::string_view> words;
    Lines::for_each(old, [&](std::size_t hash, std::string_view line) {
        if (!own.lengths().contains(hash)) return;
        for_each_word(line,
                      [&](std::string_view word) { return words.size() < most_words && words.insert(word).second; });
    });
    const std::size_t count = words.size();
    Lines::for_each(now, [&](std::size_t hash, std::string_view line) {
        if (!words.empty() && !unchanged.lengths().contains(hash))
            for_each_word(line, [&](std::string_view word) { return words.erase(word); });
    });
    return count == 0 ? 1 : 1 - static_cast<double>(words.size()) / static_cast<double>(count);
}

void for_each_words_hash(std::string_view text, const std::function<void(std::size_t)>& visit) {
    for_each_word(text, [&](std::string_view word) { visit(std::hash<std::string_view>()(word)); });
}

bool is_compiled(std::string_view content) {
    return starts_with_any(content, compiled_starts);
}

bool is_packed(std::string_view content) {
    return content.starts_with(gzip_start) || content.starts_with(zip_start) || is_tar(content) ||
           starts_with_any(content, closed_starts);
}

std::optional<std::string> unpacked(std::string_view content, std::size_t limit) {
    std::string text;
    return unpack_onto(text, content, limit) ? std::optional(std::move(text)) : std::nullopt;
}

bool unpack_onto(std::string& text, std::string_view content, std::size_t limit) {
    if (is_tar(content)) return !(text += content).empty();
    constexpr int with_gzip_header = 16 + MAX_WBITS;
    bool whole = content.starts_with(zip_start) && unzip_onto(text, content, limit);
    // A gzip file can be several streams in a row.
    while (content.starts_with(gzip_start) && (whole = inflate_onto(text, content, with_gzip_header, limit))) {
    }
    return whole;
}

}  // namespace cordon::workspace
