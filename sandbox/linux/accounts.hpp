#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

// These run getent and id, because the portable build is static and cannot load NSS modules such as LDAP's.
namespace cordon::sandbox {

// Both are empty if `uid` has no account.
std::optional<std::string> home_of(uid_t uid);
std::vector<gid_t> groups_of(uid_t uid);

}  // namespace cordon::sandbox
