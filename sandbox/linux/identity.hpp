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
    bool privileged = false;  // cordon is the machine's root, rather than a user or a user namespace's root
};

// Found out from the environment on the first call.
const Caller& the_caller();
// The variables from which a fresh image of cordon finds the same caller.
Variables variables_of(const Caller& caller);
// Throws, with the cure, if root lacks rights that a sandbox needs, as it does in a default container.
void require_root_rights(const Caller& caller);
// This user's number as the machine knows it.
std::string user_label();
Ids own_ids();
Ids owner_of(const std::string& path);

// As root, the agent and cordon's helpers take ids from 60706 to 61183, which neither Debian nor systemd assigns.
Ids agent_ids(const Caller& caller);
inline constexpr Ids proxy_ids{61183, 61183};
inline constexpr Ids worker_ids{61182, 61182};

// A second bar, beside no_new_privs, against regaining a capability at exec. Call it before drop_privilege.
void empty_bounding_set();

enum class Keep { nothing, reading_any_file };

// Gives up every capability but `keep`, if it is held, for good, and sets no_new_privs. Takes `ids` and `groups` if
// given.
void drop_privilege(const std::optional<Ids>& ids, Keep keep = Keep::nothing, const std::vector<gid_t>& groups = {});

// In a user namespace that this process has just entered, makes its former ids appear as `inside`.
void map_own_ids(Ids outside, Ids inside);

// Call after drop_privilege, which undoes it.
void hide_memory();

// While this lives, new files belong to `ids`. Root keeps its rights. Does nothing for this process's own ids.
class CreateFilesAs {
public:
    explicit CreateFilesAs(Ids ids);
    CreateFilesAs(const CreateFilesAs&) = delete;
    CreateFilesAs& operator=(const CreateFilesAs&) = delete;
    ~CreateFilesAs();

private:
    bool switched_;
};

}  // namespace cordon::sandbox
