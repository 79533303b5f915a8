#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.hpp"

struct seccomp_notif;

// Reading the arguments of a system call that seccomp holds. The agent can change them after they are read.
namespace cordon::sandbox {

// How many bytes could be read; a read stops at the first unmapped page.
ssize_t read_memory(const seccomp_notif& call, std::uint64_t address, void* into, std::size_t size);
std::optional<std::string> read_string(const seccomp_notif& call, std::uint64_t address, std::size_t limit);

// The path by which init reaches what the caller means by `path`, which may start at its descriptor `folder`.
std::string as_seen_by(const seccomp_notif& call, int folder, const std::string& path);
// The same, for the path that the call has at that argument. If `after_folder`, the argument before it is the
// descriptor of the folder at which a relative path starts.
std::optional<std::string> read_path(const seccomp_notif& call, std::size_t argument, bool after_folder);

std::string real_path_of(const Fd& file);

}  // namespace cordon::sandbox
