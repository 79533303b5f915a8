#pragma once

// Names in a sandbox's storage, the folder that holds all that the agent writes. It describes itself, so that a patch
// can be made from it when the sandbox is gone. The agent sees only the layers' insides.
namespace cordon::sandbox::storage {

inline constexpr const char* workspace_layer = "workspace";
// An encoded list of workspace::Layer. It is written last, so without it the agent never started.
inline constexpr const char* layer_list = "layers";
inline constexpr const char* rename_log = "renames";

}  // namespace cordon::sandbox::storage
