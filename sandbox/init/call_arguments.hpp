#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.hpp"

struct seccomp_notif;

// Reading the arguments of a system call that seccomp holds. The agent can change them after they are read.
namespace cordon::sandbox {

// Returns how many bytes were read, or -1. A read stops at the first unmapped page.
ssize_t read_memory(const seccomp_notif& call, std::uint64_t address, void* into, std::size_t size);
std::optional<std::string> read_string(const seccomp_notif& call, std::uint64_t address, std::size_t limit);

// Translates the calling process's `path`, which may be relative to its descriptor `folder`, into one for init.
std::string as_seen_by(const seccomp_notif& call, int folder, const std::string& path);
// Reads the path in the call's argument number `argument`, and translates it with as_seen_by. If `after_folder` is set,
// the argument before it is the folder's descriptor, as in the *at calls.
std::optional<std::string> read_path(const seccomp_notif& call, std::size_t argument, bool after_folder);

std::string real_path_of(const Fd& file);

}  // namespace cordon::sandbox
