#include "sandbox/linux/loader.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cstring>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace cordon::sandbox {
namespace {

struct Segment {
    Elf64_Phdr header;
    off_t header_offset;
};

std::optional<Segment> find_segment(int file, Elf64_Word type) {
    Elf64_Ehdr elf{};
    if (::pread(file, &elf, sizeof elf, 0) != sizeof elf || std::memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 ||
        elf.e_ident[EI_CLASS] != ELFCLASS64) {
        return std::nullopt;
    }
    for (unsigned index = 0; index < elf.e_phnum; ++index) {
        Segment segment{{}, static_cast<off_t>(elf.e_phoff + index * sizeof(Elf64_Phdr))};
        if (::pread(file, &segment.header, sizeof(Elf64_Phdr), segment.header_offset) != sizeof(Elf64_Phdr)) break;
        if (segment.header.p_type == type) return segment;
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> loader_of(int program) {
    const auto segment = find_segment(program, PT_INTERP);
    if (!segment || segment->header.p_filesz > PATH_MAX) return std::nullopt;
    std::string path(segment->header.p_filesz, '\0');
    if (::pread(program, path.data(), path.size(), static_cast<off_t>(segment->header.p_offset)) <= 0)
        return std::nullopt;
    return path.substr(0, path.find('\0'));
}

void copy_loader_disarmed(const std::string& loader, const std::string& copy) {
    const Fd original = open_file(loader, O_RDONLY);
    // The kernel takes the stack's rights from the program, so the loader's own PT_GNU_STACK header can be overwritten.
    const auto spare = find_segment(original.get(), PT_GNU_STACK);
    if (!spare) fail("cannot disarm the dynamic loader {}; add \"@system\" to the policy's programs", loader);
    const Fd disarmed = open_file(copy, O_WRONLY | O_CREAT | O_EXCL, 0555);
    while (check(::sendfile(disarmed.get(), original.get(), nullptr, 1 << 24), "cannot copy {}", loader) > 0) {
    }
    const Elf64_Phdr invalid{.p_type = PT_INTERP};
    check(::pwrite(disarmed.get(), &invalid, sizeof invalid, spare->header_offset), "cannot copy {}", loader);
}

}  // namespace cordon::sandbox
