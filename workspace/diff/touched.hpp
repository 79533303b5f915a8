#pragma once

#include <string>
#include <vector>

namespace cordon::workspace {

// A path where the tree may differ from how it started.
struct Touched {
    std::string path;
    bool whole_tree = false;    // a folder that was replaced or renamed: anything below it may differ
    bool same_content = false;  // only its attributes were copied up
    bool is_folder = false;
};

// Reads only names and overlay attributes, never contents, because in a run as root it needs CAP_SYS_ADMIN.
std::vector<Touched> list_touched(int upper_layer);

// What only the overlay's attributes say about an upper layer.
struct OverlayMarks {
    std::vector<std::string> opaque;    // folders that hide the one below them
    std::vector<std::string> borrowed;  // files and folders whose contents are really in a lower layer
};
OverlayMarks list_marks(int upper_layer, bool has_stubs);

}  // namespace cordon::workspace
