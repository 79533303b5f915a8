#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/screen.hpp"
#include "workspace/apply/apply.hpp"
#include "workspace/layers/layer.hpp"

// Gives a sandbox the files that applying a patch would give the checkout, and leaves the checkout alone.
namespace cordon::workspace {

struct LayRequest {
    Target target;
    std::string search_path;
    int patch = -1;
    int bases = -1;
    std::string layer;    // an empty folder to fill
    std::string scratch;  // another
    const Screen& secrets;
    const ListingData* listing = nullptr;
    // For a run that carries on. Edits that today's rules refuse are then left out, and those of the withheld edits
    // below that the rules now accept are added.
    bool leaves_out_refused = false;
    int withheld_patch = -1;
    std::vector<std::string> withheld_paths;
};

struct LaidPatch {
    LowerLayer layer;
    std::vector<std::string> paths;
    std::map<std::string, std::string> merged;  // as in Applied
    std::vector<std::string> left_out;
    std::vector<std::string> changed_tests;
    std::vector<std::string> changed_test_settings;
    std::string conflict;  // if set, nothing was laid
};

LaidPatch lay_patch(const LayRequest& request);

}  // namespace cordon::workspace
