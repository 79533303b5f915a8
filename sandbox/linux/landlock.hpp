#pragma once

#include <string>
#include <vector>

// Each list names files, or folders with all below them. A path that does not exist grants nothing. Each allow_
// function needs no_new_privs, and also stops the process from tracing any but its own descendants.
namespace cordon::sandbox {

void allow_running_only(const std::vector<std::string>& paths);
void allow_writing_only(const std::vector<std::string>& paths);
// Nothing else can be read, no folder listed, and nothing at all written or run.
void allow_reading_only(const std::vector<std::string>& paths);

// Throws, saying how to fix it, if the kernel's Landlock is missing or too old.
int landlock_version();

}  // namespace cordon::sandbox
