#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace cordon {

// Owns a file descriptor.
class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    ~Fd() { reset(); }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }
    void reset(int fd = -1);

private:
    int fd_ = -1;
};

struct Pipe {
    Fd read;
    Fd write;
};

// Every descriptor made here is close-on-exec.
Pipe make_pipe();
Fd make_memory_file();
Fd duplicate(int fd);
Fd open_file(const std::string& path, int flags, mode_t mode = 0);
// Opens `path` below `folder`, following no symlink on the way. On failure the result is empty and errno is set.
Fd open_beneath(int folder, const std::string& path, int flags, mode_t mode = 0);

// `name` is for the error message.
void write_all(int fd, std::string_view bytes, std::string_view name);
std::string read_all(int fd, std::size_t limit, std::string_view name);

// Reads the file from its start without moving its offset, so that processes can share the descriptor.
std::string read_whole(int file, std::size_t limit, std::string_view name);
// Returns fewer than `size` bytes only if the file ends first.
std::string read_part(int file, std::size_t offset, std::size_t size, std::string_view name);
std::size_t size_of(int file);
bool is_plain_file(int fd);
// Whether a read would return at once.
bool is_readable(int fd);
// Writes all of `from` to `to` at its current offset, and returns the number of bytes copied.
std::size_t copy_content(int from, int to, std::string_view name);

std::string read_file(const std::string& path, std::size_t limit);
void write_file(const std::string& path, std::string_view bytes, mode_t mode = 0644);

}  // namespace cordon
