#pragma once

#include "base/fd.hpp"
#include "base/process.hpp"
#include "sandbox/linux/identity.hpp"

namespace cordon::sandbox {

// Makes the sandbox's own devpts file system, which build_root later attaches at /dev/pts.
Fd make_terminals();

// Puts the agent's streams in place of this process's own, with a new terminal for each that is -1.
// Returns that terminal's master side, if there is one.
Fd take_streams(Streams streams, const Fd& terminals, Ids agent);

}  // namespace cordon::sandbox
