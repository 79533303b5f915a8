#include "sandbox/linux/landlock.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace cordon::sandbox {
namespace {

using Access = std::uint64_t;

constexpr Access access_truncate = 1ULL << 14;  // since version 3, which Debian 12's headers predate
constexpr Access access_read = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr Access access_to_files =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | access_truncate;

Access all_access() {
    return (landlock_version() >= 3 ? access_truncate << 1 : access_truncate) - 1;
}

class Ruleset {
public:
    explicit Ruleset(Access handled, std::uint64_t scoped = 0) {
        // This is landlock_ruleset_attr as of version 6. An older kernel takes it if the fields that it lacks are zero.
        const std::array<std::uint64_t, 3> attributes{handled, 0, scoped};
        fd_.reset(static_cast<int>(check(::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                                         "cannot make a Landlock ruleset")));
    }

    void allow(const std::vector<std::string>& paths, Access access) {
        for (const std::string& path : paths) {
            const Fd file(::open(path.c_str(), O_PATH | O_CLOEXEC));
            if (!file) continue;
            struct stat status{};
            const bool fits =
                (access & ~access_to_files) == 0 || (::fstat(file.get(), &status) == 0 && S_ISDIR(status.st_mode));
            const landlock_path_beneath_attr rule{fits ? access : access & access_to_files, file.get()};
            check(::syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
                  "cannot add a Landlock rule for {}", path);
        }
    }

    void enforce() { check(::syscall(SYS_landlock_restrict_self, fd_.get(), 0), "cannot enforce Landlock"); }

private:
    Fd fd_;
};

}  // namespace

int landlock_version() {
    const auto version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version >= 2) return static_cast<int>(version);
    if (version < 0 && errno == EOPNOTSUPP) {
        fail("Landlock is switched off in this kernel; add landlock to the lsm= list on the kernel's command line");
    }
    fail(
        "Landlock version 2 is not available; use Linux 6.1 or newer, built with CONFIG_SECURITY_LANDLOCK, and in a "
        "container allow the landlock_* system calls");
}

void allow_running_only(const std::vector<std::string>& paths) {
    // Every ruleset forbids moving files between folders, unless it says otherwise.
    Ruleset rules(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_REFER);
    rules.allow({"/"}, LANDLOCK_ACCESS_FS_REFER);
    rules.allow(paths, LANDLOCK_ACCESS_FS_EXECUTE);
    rules.enforce();
}

void allow_writing_only(const std::vector<std::string>& paths) {
    const Access writing = all_access() & ~(access_read | LANDLOCK_ACCESS_FS_EXECUTE);
    constexpr std::uint64_t signals_only_to_own_children = 2;
    Ruleset rules(writing, landlock_version() >= 6 ? signals_only_to_own_children : 0);
    rules.allow(paths, writing);
    rules.enforce();
}

void allow_reading_only(const std::vector<std::string>& paths) {
    Ruleset rules(all_access());
    rules.allow(paths, LANDLOCK_ACCESS_FS_READ_FILE);
    rules.enforce();
}

}  // namespace cordon::sandbox
