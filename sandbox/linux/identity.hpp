#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/ids.hpp"

namespace cordon::sandbox {

// Who started cordon.
struct Caller {
    Ids ids;  // under sudo, the user who ran sudo
    std::string home;
    bool is_root = false;     // the machine's root, rather than a user or a user namespace's root
    bool privileged = false;  // root with all the rights to build a sandbox without a user namespace
};

// The caller is worked out from the environment on the first call, and then cached.
const Caller& the_caller();
// Returns the variables that a re-executed cordon needs to identify the same caller.
Variables variables_of(const Caller& caller);
// Whether the kernel takes this process for the owner of its own settings in /proc, with or without capabilities.
bool owns_the_kernels_files();
// Returns this user's uid as text. In a user namespace, it is the uid outside that namespace.
std::string outer_uid();
Ids own_ids();
Ids owner_of(const std::string& path);

// As root, the agent and cordon's helpers take ids from 60706 to 61183, which neither Debian nor systemd assigns.
Ids agent_ids(const Caller& caller);
inline constexpr Ids proxy_ids{61183, 61183};
inline constexpr Ids worker_ids{61182, 61182};

// This backs up no_new_privs in stopping an exec from regaining a capability. Call it before drop_privilege.
void empty_bounding_set();

enum class Keep { nothing, reading_any_file };

// Gives up every capability for good, except the one that `keep` names, and sets no_new_privs. If `ids` is given, it
// also switches to those ids and to `groups`.
void drop_privilege(const std::optional<Ids>& ids, Keep keep = Keep::nothing, const std::vector<gid_t>& groups = {});

// In a user namespace that this process has just entered, makes its former ids appear as `inside`.
void map_own_ids(Ids outside, Ids inside);

// Makes this process undumpable. Call it after drop_privilege, because a change of ids resets that flag.
void hide_memory();

enum class FileRights : std::uint8_t { roots, owners };

// While this lives, new files belong to `ids`. Root keeps its rights. Does nothing for this process's own ids.
class CreateFilesAs {
public:
    explicit CreateFilesAs(Ids ids, FileRights rights = FileRights::roots);
    CreateFilesAs(const CreateFilesAs&) = delete;
    CreateFilesAs& operator=(const CreateFilesAs&) = delete;
    ~CreateFilesAs();

private:
    bool switched_;
};

}  // namespace cordon::sandbox
