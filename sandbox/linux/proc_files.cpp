#include "sandbox/linux/proc_files.hpp"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon::sandbox {

std::string read_kernel_file(const std::string& path, int folder) {
    const Fd file(::openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 8192> piece;
    for (ssize_t size = 0; file && (size = ::read(file.get(), piece.data(), piece.size())) > 0;)
        text.append(piece.data(), size);
    return text;
}

std::uint64_t number_after(std::string_view text, std::string_view label) {
    const auto at = text.find(label);
    if (at == std::string_view::npos) return 0;
    const std::string_view rest = trim(text.substr(at + label.size()));
    std::uint64_t number = 0;
    std::from_chars(rest.begin(), rest.end(), number);
    return number;
}

std::vector<std::string> names_in(int folder, const std::string& path) {
    std::vector<std::string> names;
    const int fd = ::openat(folder, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR* listing = fd < 0 ? nullptr : ::fdopendir(fd);
    if (listing == nullptr) return names;
    while (const dirent* entry = ::readdir(listing)) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    ::closedir(listing);
    return names;
}

}  // namespace cordon::sandbox
