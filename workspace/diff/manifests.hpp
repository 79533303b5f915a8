#pragma once

#include <string>
#include <string_view>

// Manifests and lockfiles stay editable, so a reviewer is told of the edits that matter at the next install.
namespace cordon::workspace {

bool is_manifest(std::string_view path);

// Says what the change affects: "install scripts", "where dependencies come from", both, or nothing.
std::string flag_for_change(std::string_view path, std::string_view old_content, std::string_view new_content);

}  // namespace cordon::workspace
