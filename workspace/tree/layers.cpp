#include "workspace/tree/layers.hpp"

#include "base/paths.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

std::optional<std::string> Layers::stored_path(std::string_view path) const {
    const Layer* innermost = nullptr;
    for (const Layer& layer : list) {
        if (within(path, layer.path) && (innermost == nullptr || within(layer.path, innermost->path)))
            innermost = &layer;
    }
    if (innermost == nullptr) return std::nullopt;
    return child_of(innermost->name, *path_below(innermost->path, path));
}

bool Layers::has(std::string_view path) const {
    const auto stored = stored_path(path);
    return stored && status_of(storage, *stored);
}

}  // namespace cordon::workspace
