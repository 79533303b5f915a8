#pragma once

// Names in a sandbox's storage, the folder that holds all that the agent writes. It has enough in it to make a patch
// after the sandbox is gone. The agent sees only the contents of the layers, never this folder itself.
namespace cordon::sandbox::storage {

inline constexpr const char* workspace_layer = "workspace";
// An encoded list of workspace::Layer. It is written last, so without it the agent never started.
inline constexpr const char* layer_list = "layers";
inline constexpr const char* rename_log = "renames";

}  // namespace cordon::sandbox::storage
