#include "bot/post/pictures.hpp"

#include <zlib.h>
#include <filesystem>
#include <set>
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_pictures = 40;
constexpr std::size_t most_bytes = std::size_t{5} << 20;
constexpr std::uint64_t most_pixels = 100'000'000;

std::uint64_t big_endian(std::string_view bytes, std::size_t at, std::size_t length) {
    std::uint64_t value = 0;
    for (const unsigned char byte : bytes.substr(std::min(at, bytes.size()), length)) value = value << 8U | byte;
    return value;
}

bool is_drawable(std::uint64_t width, std::uint64_t height) {
    return width > 0 && height > 0 && width * height <= most_pixels;
}

// Only the framing is read. No decoder runs here, since this job holds the write token.
bool is_png(std::string_view bytes) {
    constexpr std::string_view opening{"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16};
    constexpr std::size_t framing = 12;
    if (!bytes.starts_with(opening) || !is_drawable(big_endian(bytes, 16, 4), big_endian(bytes, 20, 4))) return false;
    bool has_pixels = false;
    for (bytes.remove_prefix(8); bytes.size() >= framing + big_endian(bytes, 0, 4);) {
        const std::string_view chunk = bytes.substr(4, 4 + big_endian(bytes, 0, 4));
        if (::crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()) !=
            big_endian(bytes, 4 + chunk.size(), 4))
            return false;
        bytes.remove_prefix(8 + chunk.size());
        has_pixels |= chunk.starts_with("IDAT");
        if (chunk.starts_with("IEND")) return has_pixels && bytes.empty();
    }
    return false;
}

bool is_jpeg(std::string_view bytes) {
    if (!bytes.starts_with("\xff\xd8") || !bytes.ends_with("\xff\xd9")) return false;
    bool has_frame = false;
    for (std::size_t at = 2; big_endian(bytes, at, 1) == 0xff; at += 2 + big_endian(bytes, at + 2, 2)) {
        const std::uint64_t kind = big_endian(bytes, at + 1, 1);
        if (kind >= 0xc0 && kind <= 0xc2)
            has_frame = is_drawable(big_endian(bytes, at + 7, 2), big_endian(bytes, at + 5, 2));
        if (kind == 0xda) return has_frame;
    }
    return false;
}

std::string plain_stem(fs::path path) {
    std::string stem = path.replace_extension().string().substr(0, 100);
    std::ranges::replace_if(stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
    return stem;
}

}  // namespace

std::string_view kind_of_picture(std::string_view bytes) {
    return is_png(bytes) ? "png" : is_jpeg(bytes) ? "jpg" : "";
}

Pictures pictures_in(const std::string& folder) {
    Pictures pictures;
    if (!fs::is_directory(fs::symlink_status(folder))) return pictures;
    std::set<fs::path> paths;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (!fs::is_directory(entry.symlink_status())) paths.insert(entry.path());
    }
    for (const fs::path& path : paths) {
        const bool fits = pictures.files.size() < most_pictures && fs::is_regular_file(fs::symlink_status(path)) &&
                          fs::file_size(path) <= most_bytes;
        std::string bytes = fits ? read_file(path, most_bytes) : "";
        const std::string_view kind = kind_of_picture(bytes);
        std::string name = fmt::format("{}.{}", plain_stem(path.lexically_relative(folder)), kind);
        if (any(pictures.files, [&](const FileChange& file) { return file.path == name; }))
            name = fmt::format("{}-{}", pictures.files.size(), name);
        if (kind.empty()) {
            pictures.left_out.push_back(valid_utf8(path.lexically_relative(folder).string()));
        } else {
            pictures.files.push_back({name, "100644", false, std::move(bytes)});
        }
    }
    pictures.left_out.resize(std::min<std::size_t>(pictures.left_out.size(), 1000));
    return pictures;
}

}  // namespace cordon::bot
