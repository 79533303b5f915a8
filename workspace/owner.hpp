#pragma once

#include <sys/types.h>

namespace cordon::workspace {

struct Owner {
    uid_t uid = 0;
    gid_t gid = 0;
};

}  // namespace cordon::workspace
