#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "workspace/survey.hpp"

namespace cordon::workspace {

// A path where the tree may differ from how it started.
struct Touched {
    std::string path;
    bool whole_tree = false;    // a folder that was replaced or renamed: anything below it may differ
    bool same_content = false;  // only the file's attributes were copied up
};

// Reads only names and overlay attributes, because as root that takes CAP_SYS_ADMIN.
std::vector<Touched> list_touched(int upper_layer);

struct CollectRequest {
    std::string workspace;  // the starting tree
    int after = -1;         // the overlay as the agent left it
    std::vector<Touched> touched;
    std::vector<Mask> masks;
    std::string listing;            // from the survey
    std::vector<std::string> hide;  // the policy's patterns, which follow the defaults
    std::vector<std::string> protect;
    timespec started{};   // by CLOCK_REALTIME; a later change to the starting tree came from outside
    std::string scratch;  // an empty folder, the only place that may be written
    std::string search_path;
    int changes_patch = -1;  // where the two patches go
    int withheld_patch = -1;
};

// Writes both patches and says what became of each changed path. Call it without privilege.
std::vector<audit::Change> collect_changes(const CollectRequest& request);

// Copies the plain files below `from` into `to`, within a size limit. Returns a sentence for each thing left out.
std::vector<std::string> collect_output(int from, int to);

}  // namespace cordon::workspace
