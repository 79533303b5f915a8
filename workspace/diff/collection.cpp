#include "workspace/diff/collection.hpp"

#include <fcntl.h>
#include <algorithm>
#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

std::string read_side(int root, const std::string& path, FileMode mode) {
    if (mode == FileMode::absent) return "";
    if (mode == FileMode::symlink) return mode_of(status_of(root, path)) == mode ? read_link(root, path) : "";
    if (auto content = read_plain(root, path, limits::file_bytes)) return std::move(*content);
    // The file has just changed outside the sandbox. The caller detects that separately.
    if (mode_of(status_of(root, path)) != mode) return "";
    fail("cannot read {}", printable(path));
}

}  // namespace

Collection::Collection(const CollectRequest& the_request, StartingTree& the_tree, Judge& the_judge,
                       Histories& the_histories, Merger& the_merger)
    : request(the_request), tree(the_tree), judge(the_judge), histories(the_histories), merger(the_merger) {
    if (!request.settings.set_up.paths.empty())
        set_up_layer_.reset(::open(request.settings.set_up.layer.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    for (const auto* masks : {&request.start.masks, &request.settings.masks}) {
        for (const Mask& mask : *masks) {
            // Skip the mask on a name that was hidden in advance, unless someone has since made that file outside.
            if (!mask.replacement && tree.listing().had(mask.path) == false && !tree.status(mask.path)) continue;
            masks_[mask.path] = &mask;
            has_blanks_ |= !mask.blanks.empty();
        }
    }
}

std::string Collection::old_content(const FileDifference& file) const {
    return file.old_content ? *file.old_content : read_side(tree.fd(), file.path, file.old_mode);
}

std::string Collection::new_content(const FileDifference& file) const {
    return file.new_content ? *file.new_content : read_side(request.after, file.path, file.new_mode);
}

bool Collection::is_set_ups(const std::string& path) const {
    for (std::string_view at = path; !at.empty(); at = parent_of(at)) {
        if (!std::ranges::binary_search(request.settings.set_up.paths, at)) continue;
        return tree.status(path) || (set_up_layer_ && status_of(set_up_layer_.get(), path));
    }
    return false;
}

bool Collection::is_as_set_up(const std::string& path) const {
    const auto made = set_up_layer_ ? status_of(set_up_layer_.get(), path) : std::nullopt;
    const auto left = status_of(request.after, path);
    if (mode_of(made) != mode_of(left)) return false;
    if (mode_of(left) == FileMode::absent) return true;
    return made->st_size == left->st_size &&
           (static_cast<std::size_t>(left->st_size) > limits::file_bytes ||
            read_content(set_up_layer_.get(), path, *made) == read_content(request.after, path, *left));
}

const Mask* Collection::mask_at(std::string_view path) const {
    const auto found = masks_.find(path);
    return found == masks_.end() ? nullptr : found->second;
}

bool Collection::is_masked(std::string_view path) const {
    while (!path.empty() && !masks_.contains(path)) path = parent_of(path);
    return !path.empty();
}

}  // namespace cordon::workspace
