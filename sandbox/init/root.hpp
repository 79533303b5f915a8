#pragma once

#include <string>

#include "base/fd.hpp"
#include "sandbox/plan/plan.hpp"
#include "workspace/tree/layers.hpp"

namespace cordon::sandbox {

// The descriptors that build_root leaves open for init.
struct RootHandles {
    Fd storage;     // holds every scratch folder and upper layer
    Fd rename_log;  // only if the workspace is writable
    Fd ca_bundle;   // this file and the keystore are empty, and open for writing
    Fd java_keystore;
    std::vector<workspace::Layer> layers;  // what is where in the storage
    std::vector<std::string> notes;
};

// Builds the planned root and enters it. Call it in new mount and pid namespaces, with capabilities there. `storage` is
// a folder on disk, or empty to keep all scratch space in memory. `terminals` becomes /dev/pts.
RootHandles build_root(const SandboxPlan& plan, const std::string& storage, const Fd& terminals);

// The most that scratch space in memory may hold.
std::uint64_t memory_storage_size(const policy::Limits& limits);

}  // namespace cordon::sandbox
