#include "base/fd.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon {

void Fd::reset(int fd) {
    const int saved = errno;
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
    errno = saved;
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    check(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    return {Fd(ends[0]), Fd(ends[1])};
}

Fd make_memory_file() {
    return Fd(check(::memfd_create("cordon", MFD_CLOEXEC), "cannot make a file in memory"));
}

Fd duplicate(int fd) {
    return Fd(check(::fcntl(fd, F_DUPFD_CLOEXEC, 0), "cannot duplicate a descriptor"));
}

Fd open_file(const std::string& path, int flags, mode_t mode) {
    return Fd(check(::open(path.c_str(), flags | O_CLOEXEC, mode), "cannot open {}", path));
}

Fd open_beneath(int folder, const std::string& path, int flags, mode_t mode) {
    open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
                 .mode = mode,
                 .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    const char* name = path.empty() ? "." : path.c_str();
    return Fd(static_cast<int>(::syscall(SYS_openat2, folder, name, &how, sizeof how)));
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(fd, bytes.data(), bytes.size());
        // Another program that shares the descriptor can make it non-blocking, as Node does with its output.
        pollfd writable{fd, POLLOUT};
        if (written < 0 && errno == EAGAIN) ::poll(&writable, 1, -1);
        if (written < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        bytes.remove_prefix(check(written, "cannot write {}", name));
    }
}

std::string read_all(int fd, std::size_t limit, std::string_view name) {
    std::string bytes;
    std::array<char, 16384> chunk;
    for (;;) {
        const ssize_t count = ::read(fd, chunk.data(), chunk.size());
        if (count < 0 && errno == EINTR) continue;
        if (check(count, "cannot read {}", name) == 0) return bytes;
        bytes.append(chunk.data(), count);
        if (bytes.size() > limit) fail("{} is larger than the limit of {} bytes", name, limit);
    }
}

std::string read_whole(int file, std::size_t limit, std::string_view name) {
    const std::size_t size = size_of(file);
    if (size > limit) fail("{} is larger than the limit of {}", name, human_bytes(limit));
    return read_part(file, 0, size, name);
}

std::string read_part(int file, std::size_t offset, std::size_t size, std::string_view name) {
    std::string bytes(size, '\0');
    for (std::size_t filled = 0; filled < bytes.size();) {
        const auto at = static_cast<off_t>(offset + filled);
        const ssize_t count = TEMP_FAILURE_RETRY(::pread(file, &bytes[filled], bytes.size() - filled, at));
        if (check(count, "cannot read {}", name) == 0) bytes.resize(filled);
        filled += count;
    }
    return bytes;
}

std::size_t size_of(int file) {
    struct stat status{};
    check(::fstat(file, &status), "cannot look at a file");
    return status.st_size;
}

bool is_readable(int fd) {
    pollfd waiting{fd, POLLIN};
    return ::poll(&waiting, 1, 0) > 0;
}

bool is_plain_file(int fd) {
    struct stat status{};
    return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

std::size_t copy_content(int from, int to, std::string_view name) {
    off_t copied = 0;
    while (check(TEMP_FAILURE_RETRY(::sendfile(to, from, &copied, 1 << 30)), "cannot copy {}", printable(name)) > 0) {
    }
    return copied;
}

std::string read_file(const std::string& path, std::size_t limit) {
    return read_all(open_file(path, O_RDONLY).get(), limit, path);
}

void write_file(const std::string& path, std::string_view bytes, mode_t mode) {
    write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode).get(), bytes, path);
}

}  // namespace cordon
