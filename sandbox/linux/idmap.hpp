#pragma once

#include <map>
#include <string>

#include "base/fd.hpp"
#include "sandbox/linux/identity.hpp"

namespace cordon::sandbox {

// Idmapped mounts, which show another user's files as the agent's own.
class OwnerMapper {
public:
    // `proc` is where the proc file system of this process's pid namespace is mounted.
    OwnerMapper(Ids shown, std::string proc) : shown_(shown), proc_(std::move(proc)) {}
    OwnerMapper(const OwnerMapper&) = delete;
    OwnerMapper& operator=(const OwnerMapper&) = delete;
    ~OwnerMapper();

    // Binds `source` at `target` so that `owner`'s files appear as the agent's. Returns false, having done nothing,
    // where that is impossible: on overlayfs or NFS, on tmpfs before Linux 6.3, or with user namespaces switched off.
    bool bind(const std::string& source, const std::string& target, Ids owner);

private:
    [[nodiscard]] Fd make_mapping(Ids owner);
    void reap_child();

    Ids shown_;
    std::string proc_;
    std::map<std::pair<uid_t, gid_t>, Fd> mappings_;
    pid_t child_ = 0;  // the process that made the latest mapping, until it is reaped
};

}  // namespace cordon::sandbox
