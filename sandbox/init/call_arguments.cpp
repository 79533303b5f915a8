#include "sandbox/init/call_arguments.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <linux/seccomp.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>

#include "sandbox/linux/child.hpp"

namespace cordon::sandbox {
std::string as_seen_by(const seccomp_notif& call, int folder, const std::string& path) {
    const std::string process = fmt::format("/proc/{}", call.pid);
    for (const std::string_view own : {"/proc/self/", "/proc/thread-self/"}) {
        if (path.starts_with(own)) return process + "/" + path.substr(own.size());
    }
    if (path.starts_with("/dev/fd/")) return process + path.substr(4);
    if (path.starts_with('/')) return path;
    const std::string start = folder == AT_FDCWD ? process + "/cwd" : fmt::format("{}/fd/{}", process, folder);
    return path.empty() ? start : start + "/" + path;
}

ssize_t read_memory(const seccomp_notif& call, std::uint64_t address, void* into, std::size_t size) {
    const iovec local{into, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return ::process_vm_readv(static_cast<pid_t>(call.pid), &local, 1, &remote, 1, 0);
}

std::optional<std::string> read_string(const seccomp_notif& call, std::uint64_t address, std::size_t limit) {
    std::string text(limit, '\0');
    if (read_memory(call, address, text.data(), limit) < 0) return std::nullopt;
    text.resize(std::min(text.find('\0'), limit));
    return text;
}

std::optional<std::string> read_path(const seccomp_notif& call, std::size_t argument, bool after_folder) {
    const auto named = read_string(call, call.data.args[argument], PATH_MAX);
    if (!named) return std::nullopt;
    return as_seen_by(call, after_folder ? static_cast<int>(call.data.args[argument - 1]) : AT_FDCWD, *named);
}

std::string real_path_of(const Fd& file) {
    std::array<char, PATH_MAX> path;
    const ssize_t length = ::readlink(path_of_descriptor(file.get()).c_str(), path.data(), path.size());
    return length > 0 ? std::string(path.data(), length) : "(unknown)";
}

}  // namespace cordon::sandbox
