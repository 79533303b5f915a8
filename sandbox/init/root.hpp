#pragma once

#include <string>

#include "base/fd.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// What the builder keeps open in the root that it made.
struct RootHandles {
    Fd storage;     // holds every scratch folder and upper layer
    Fd rename_log;  // only if the workspace is writable
    Fd ca_bundle;   // both empty, and open for writing
    Fd java_keystore;
};

// Builds the planned root and enters it. Call in a new mount and pid namespace, with
// capabilities there.
// `storage` is a folder on disk, or empty to keep all scratch space in memory. `terminals` becomes /dev/pts.
RootHandles build_root(const SandboxPlan& plan, const std::string& storage, const Fd& terminals);

// The most that scratch space in memory may hold.
std::uint64_t memory_storage_size(const policy::Limits& limits);

}  // namespace cordon::sandbox
