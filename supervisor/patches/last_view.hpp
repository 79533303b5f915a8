#pragma once

#include "supervisor/patches/rescue.hpp"

namespace cordon::supervisor {

// Opens the workspace as the agent of a killed run left it. The run's layers are mounted again, read-only, in a mount
// namespace that no process stays in.
Fd open_last_view(const WorkFolder& work, const UnsavedWork& unsaved);

}  // namespace cordon::supervisor
