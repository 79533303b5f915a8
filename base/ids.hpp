#pragma once

#include <sys/types.h>

namespace cordon {

// A user and a group.
struct Ids {
    uid_t uid = 0;
    gid_t gid = 0;
};

}  // namespace cordon
