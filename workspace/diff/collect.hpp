#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "workspace/diff/touched.hpp"
#include "workspace/scan/outside_edits.hpp"
#include "workspace/scan/survey.hpp"
#include "workspace/tree/layers.hpp"

namespace cordon::workspace {

// What the set-up did to files that git shows.
struct SetUpChanges {
    std::string layer;               // the folder that holds its versions
    std::vector<std::string> paths;  // sorted; a folder stands for all that is in it
};

// What is known before a run starts. It is written down then, so that a patch can still be made if the run is killed.
struct CollectSettings {
    std::string workspace;          // the starting tree
    std::vector<Mask> masks;        // masks from the sandbox's plan, not from the survey
    std::vector<std::string> hide;  // the policy's patterns, which follow the defaults
    std::vector<std::string> protect;
    GitEnvironment git;
    timespec started{};  // by CLOCK_REALTIME; a later change to the starting tree came from outside
    mode_t umask = 022;
    std::string search_path;
    SetUpChanges set_up;
    std::vector<std::string> brought_back;  // the ignored paths that came from an earlier run
};

// What the survey found in the workspace.
struct StartingPoint {
    ListingData listing;
    std::vector<Mask> masks;
    std::string place;  // the branch or commit that was checked out
};

struct CollectRequest {
    CollectSettings settings;
    StartingPoint start;
    int after = -1;  // the overlay as the agent left it
    std::vector<Touched> touched;
    Layers layers;
    std::vector<std::string> holds;  // reasons to hold the patch that the caller already knows
    std::string renames;             // the run's log of renames, as follow_moves reads it
    CopiedFrom copied_from;
    std::string scratch;     // an empty folder, the only place that may be written
    int changes_patch = -1;  // where the two patches go
    int withheld_patch = -1;
    // The two patches above omit every change that holds a secret. If there is one, the full patches go to these files.
    const Screen* secrets = nullptr;
    int private_changes_patch = -1;
    int private_withheld_patch = -1;
    int bundle = -1;  // for the agent's commits, if it made any
    int bases = -1;   // for the encoded Bases, if there are any
};

struct Collected {
    std::vector<audit::Change> changes;  // what became of each changed path
    std::vector<std::string> obstacles;  // as in changes.patch
    std::vector<std::string> holds;
    std::vector<std::string> too_large;  // files that the agent wrote on purpose, and that no patch can hold
    std::size_t commits = 0;             // in the bundle
    std::string bundle_is_private;       // why the bundle must stay out of the run folder, if it must
};

// Writes both patches. Call it without privilege.
Collected collect_changes(const CollectRequest& request);

}  // namespace cordon::workspace
