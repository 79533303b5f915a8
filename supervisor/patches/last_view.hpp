#pragma once

#include "supervisor/patches/rescue.hpp"

namespace cordon::supervisor {

// The workspace as the agent of a killed run left it: the same layers, put together again, read-only and in a mount
// namespace that no process is in.
Fd open_last_view(const WorkFolder& work, const UnsavedWork& unsaved);

}  // namespace cordon::supervisor
