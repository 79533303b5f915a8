#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

// The machine's own programs are asked, because a static program cannot load its modules for LDAP and the like.
namespace cordon::sandbox {

// Both are empty if `uid` has no account.
std::optional<std::string> home_of(uid_t uid);
std::vector<gid_t> groups_of(uid_t uid);

}  // namespace cordon::sandbox
