#pragma once

#include <sys/stat.h>

#include "workspace/patch/patch.hpp"

// Which permissions a patch may give. Making a patch and applying one both ask here, so they cannot disagree.
namespace cordon::workspace {

// The permissions that a new file gets if the patch has no note on it.
inline mode_t usual_permissions(FileMode mode, mode_t umask) {
    return (mode == FileMode::executable ? 0777 : 0666) & ~umask;
}

inline mode_t kept_permissions(mode_t old, FileMode new_mode) {
    old &= ACCESSPERMS;
    if (((old & S_IXUSR) != 0) == (new_mode == FileMode::executable)) return old;
    return new_mode == FileMode::executable ? old | S_IXUSR | (old & 0044) >> 2 : old & ~0111U;
}

// Limits `wanted` so that other users get no more access than `open_to`. For an existing path, pass its current
// permissions. For a new one, pass what the umask allows plus the permissions of whatever the patch removes, which
// covers renames. The owner can always read a file and use a folder, so no later step is locked out.
inline mode_t permitted(mode_t wanted, mode_t open_to, bool is_folder) {
    return is_folder ? S_IRWXU | (wanted & open_to) : S_IRUSR | (wanted & (open_to | S_IRWXU | 0011));
}

inline mode_t current_umask() {
    const mode_t mask = ::umask(0777);
    ::umask(mask);
    return mask;
}

}  // namespace cordon::workspace
