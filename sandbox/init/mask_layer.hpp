#pragma once

#include <string>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Makes `layer`, the overlay layer that goes over the host's folder `original` to carry out the mount's masks.
void write_mask_layer(const std::string& layer, const std::string& original, const Mount& mount);

// Makes the overlay layer `layer`, which may exist already, hide those of the paths that it does not have itself.
void write_whiteouts(const std::string& layer, const std::string& original, const std::vector<std::string>& paths);

// Makes the folder `path` with the permissions of `original`, the host folder that it will cover in the overlay.
void make_folder_like(const std::string& path, const std::string& original);

}  // namespace cordon::sandbox
