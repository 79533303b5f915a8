#pragma once

#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"
#include "supervisor/state/work_folder.hpp"
#include "supervisor/workers/known_secrets.hpp"
#include "workspace/layers/lay_patch.hpp"
#include "workspace/layers/seal.hpp"

// Makes layers for a later sandbox, each kind in a worker with the caller's ids.
namespace cordon::supervisor {

// What sealing needs to know about a sandbox, as plain data.
struct SandboxOutline {
    std::string workspace;
    std::string home;
    workspace::GitEnvironment git;
    std::vector<std::string> hide;
    std::vector<std::string> kept_mounts;  // the writable mounts whose files a later sandbox gets
    std::vector<std::string> skeleton;     // the mount points, files and links that cordon itself makes

    // Call it on the plan before its survey, which adds the git folders.
    static SandboxOutline of(const sandbox::SandboxPlan& draft, const policy::Policy& policy,
                             const workspace::GitEnvironment& git);
};

// What a finished sandbox wrote.
struct Written {
    int storage = -1;
    int view = -1;
    std::vector<workspace::Layer> layers;
};

// Leaves in `written` only the layers that a later sandbox gets, and that hold something.
void drop_unused_layers(Written& written, const SandboxOutline& outline);

struct SealTask {
    const SandboxOutline& outline;
    const Written& written;
    workspace::Keeping keeping;
    const KnownSecrets& secrets;
    std::string destination;  // a folder of the caller's
    bool had_rule_secret = false;
};
workspace::Sealed seal(const SealTask& task);

// The sealed layers, with the whole paths of their folders.
std::vector<workspace::LowerLayer> layers_in(const std::string& folder, const workspace::Sealed& sealed);

struct LayTask {
    workspace::Target target;
    std::string search_path;
    int starting_point = -1;
    int patch = -1;
    int bases = -1;
    // These two are for a run that carries on, as in workspace::LayRequest.
    int withheld_patch = -1;
    std::vector<std::string> withheld_paths;
};
// The layer goes into the work folder, in place of any earlier one.
workspace::LaidPatch lay_patch(const LayTask& task, const WorkFolder& work, const KnownSecrets& secrets);

}  // namespace cordon::supervisor
