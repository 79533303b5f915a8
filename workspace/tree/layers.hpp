#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::workspace {

// What a run wrote below one path of its sandbox: an overlay's upper layer, or all of a scratch folder.
struct Layer {
    std::string path;        // absolute, as the agent saw it
    std::string name;        // of the folder in storage
    bool is_cache = false;   // a toolchain's folder, where only the toolchain is expected to write
    bool has_stubs = false;  // the overlay copied some files' attributes and left their contents below
};

struct Layers {
    int storage = -1;
    std::vector<Layer> list;

    // Where a sandbox path would be in storage, or nothing if no layer covers it. The file need not exist.
    [[nodiscard]] std::optional<std::string> stored_path(std::string_view path) const;
    [[nodiscard]] bool has(std::string_view path) const;
};

}  // namespace cordon::workspace
