#pragma once

#include <string>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Makes `layer`, the overlay layer that goes over the host's folder `original` to carry out the mount's masks.
void write_mask_layer(const std::string& layer, const std::string& original, const Mount& mount);

// Makes a folder with the permissions of the one that it stands in front of.
void make_folder_like(const std::string& path, const std::string& original);

}  // namespace cordon::sandbox
