#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/sandbox/init.hpp"
#include "supervisor/work_folder.hpp"

// Brings a run's work out of the sandbox, each step in a worker.
namespace cordon::supervisor {

struct StartingTree {
    timespec time{};
    std::string listing;
};

struct PatchFiles {
    Fd changes;
    Fd withheld;
};

std::vector<audit::Change> save_patches(const SandboxPlan& plan, const policy::Policy& policy,
                                        const SandboxHandles& handles, const StartingTree& start,
                                        const WorkFolder& work, const PatchFiles& files);

// Returns a sentence for each thing left out.
std::vector<std::string> save_output(const Caller& caller, int from, int to);

struct PatchToApply {
    int patch = -1;
    std::string listing;  // may be empty
    std::string search_path;
};

// Returns how many paths changed, or throws and has changed nothing.
std::size_t apply_as_owner(const PatchToApply& patch, const policy::Policy& policy, const Caller& caller,
                           const WorkFolder& work);

}  // namespace cordon::supervisor
