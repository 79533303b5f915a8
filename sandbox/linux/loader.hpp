#pragma once

#include <optional>
#include <string>

namespace cordon::sandbox {

// Returns the dynamic loader that `program` names, or nothing if it is static or not a 64-bit ELF file.
std::optional<std::string> loader_of(int program);

// Landlock has to let the loader run, and `ld.so PROGRAM` would then start anything. This makes a copy of the loader
// that works as a program's interpreter but cannot be started itself: it gains an invalid PT_INTERP header, which the
// kernel refuses in a program and never looks at in an interpreter.
void copy_loader_disarmed(const std::string& loader, const std::string& copy);

}  // namespace cordon::sandbox
