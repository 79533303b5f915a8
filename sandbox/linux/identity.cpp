#include "sandbox/linux/identity.hpp"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "sandbox/linux/accounts.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, decltype(&cap_free)>;

std::optional<unsigned> id_in(const Environment& environment, std::string_view name) {
    const auto text = environment.get(name);
    unsigned id = 0;
    if (!text || std::from_chars(text->begin(), text->end(), id).ec != std::errc()) return std::nullopt;
    return id;
}

bool belongs_to(const std::string& path, uid_t uid) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 && status.st_uid == uid;
}

// The kernel gives the first user namespace this fixed inode number.
bool in_first_user_namespace() {
    struct stat status{};
    return ::stat("/proc/self/ns/user", &status) != 0 || status.st_ino == 0xEFFFFFFDU;
}

Capabilities held_capabilities() {
    return {cap_get_proc(), cap_free};
}

bool includes(const Capabilities& held, cap_value_t capability) {
    cap_flag_value_t value = CAP_CLEAR;
    check(cap_get_flag(held.get(), capability, CAP_EFFECTIVE, &value), "cannot read this process's capabilities");
    return value == CAP_SET;
}

bool has_rights_to_build() {
    constexpr std::array needed{
        CAP_SYS_ADMIN,        // namespaces and mounts
        CAP_NET_ADMIN,        // the sandbox's loopback
        CAP_DAC_READ_SEARCH,  // workers that read another user's checkout
        CAP_SYS_PTRACE,       // measuring the agent's processes
        // A container has these by default.
        CAP_CHOWN,
        CAP_DAC_OVERRIDE,
        CAP_FOWNER,
        CAP_KILL,
        CAP_NET_BIND_SERVICE,
        CAP_SETGID,
        CAP_SETPCAP,
        CAP_SETUID,
    };
    const Capabilities held = held_capabilities();
    return std::ranges::all_of(needed, [&](cap_value_t capability) { return includes(held, capability); });
}

Caller identify_caller(const Environment& environment) {
    Caller caller{own_ids(), environment.get_or("HOME", ""), ::geteuid() == 0 && in_first_user_namespace()};
    caller.privileged = caller.is_root && has_rights_to_build();
    const auto uid = id_in(environment, "SUDO_UID");
    const auto gid = id_in(environment, "SUDO_GID");
    const bool under_sudo = caller.is_root && uid && gid;
    if (under_sudo) caller.ids = {*uid, *gid};
    // Plain sudo sets HOME to root's.
    if (!caller.home.starts_with('/') || (under_sudo && !belongs_to(caller.home, *uid))) {
        caller.home = home_of(caller.ids.uid).value_or(caller.home);
    }
    if (!caller.home.starts_with('/')) fail("there is no home folder; set HOME to an absolute path");
    while (caller.home.size() > 1 && caller.home.ends_with('/')) caller.home.pop_back();
    return caller;
}

}  // namespace

Ids own_ids() {
    return {::geteuid(), ::getegid()};
}

Ids owner_of(const std::string& path) {
    struct stat status{};
    check(::stat(path.c_str(), &status), "cannot find {}", path);
    return {status.st_uid, status.st_gid};
}

const Caller& the_caller() {
    static const Caller caller = identify_caller(Environment::of_process());
    return caller;
}

Variables variables_of(const Caller& caller) {
    Variables variables{{"HOME", caller.home}};
    if (caller.ids.uid != ::geteuid())
        variables.insert({{"SUDO_UID", std::to_string(caller.ids.uid)}, {"SUDO_GID", std::to_string(caller.ids.gid)}});
    return variables;
}

bool owns_the_kernels_files() {
    return belongs_to("/proc", ::geteuid());
}

std::string outer_uid() {
    if (in_first_user_namespace()) return std::to_string(::geteuid());
    // Every user can be root of a namespace, so the id outside it is the one that tells them apart.
    const std::string map = read_kernel_file("/proc/self/uid_map");
    const std::string_view first_range = trim(map);
    return std::to_string(::geteuid() - number_after(first_range, "") + number_after(first_range, " "));
}

Ids agent_ids(const Caller& caller) {
    if (!caller.privileged && caller.ids.uid != 0) return caller.ids;
    // Concurrent runs usually get different ids, because the kernel counts some limits per uid.
    constexpr unsigned first = 60706;
    const unsigned id = first + static_cast<unsigned>(::getpid()) % (worker_ids.uid - first);
    return {id, id};
}

void empty_bounding_set() {
    for (cap_value_t each = 0; each < cap_max_bits(); ++each)
        check(cap_drop_bound(each), "cannot empty the capability bounding set");
}

void drop_privilege(const std::optional<Ids>& ids, Keep keep, const std::vector<gid_t>& groups) {
    const cap_value_t reading = CAP_DAC_READ_SEARCH;
    const Capabilities held = held_capabilities();
    const bool keeps_reading = keep == Keep::reading_any_file && includes(held, reading);
    if (includes(held, CAP_SETPCAP)) {
        // With these bits, uid 0 regains nothing at exec, and a change of uid keeps the capabilities for use below.
        check(cap_set_secbits(SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_NO_SETUID_FIXUP),
              "cannot give up root's special treatment");
    }
    if (ids) {
        check(::setgroups(groups.size(), groups.data()), "cannot drop supplementary groups");
        check(::setresgid(ids->gid, ids->gid, ids->gid), "cannot take gid {}", ids->gid);
        check(::setresuid(ids->uid, ids->uid, ids->uid), "cannot take uid {}", ids->uid);
    }
    const Capabilities remaining(cap_init(), cap_free);
    for (const cap_flag_t set : {CAP_PERMITTED, CAP_EFFECTIVE, CAP_INHERITABLE}) {
        cap_set_flag(remaining.get(), set, 1, &reading, keeps_reading ? CAP_SET : CAP_CLEAR);
    }
    check(cap_set_proc(remaining.get()), "cannot drop capabilities");
    if (keeps_reading) check(cap_set_ambient(reading, CAP_SET), "cannot keep CAP_DAC_READ_SEARCH for git");
    check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs");
}

void map_own_ids(Ids outside, Ids inside) {
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", fmt::format("{} {} 1", inside.uid, outside.uid));
    write_file("/proc/self/gid_map", fmt::format("{} {} 1", inside.gid, outside.gid));
}

void hide_memory() {
    check(::prctl(PR_SET_DUMPABLE, 0), "cannot make a process undumpable");
}

CreateFilesAs::CreateFilesAs(Ids ids, FileRights rights) : switched_(ids.uid != ::geteuid()) {
    if (!switched_) return;
    const Capabilities held = held_capabilities();
    ::setfsgid(ids.gid);
    ::setfsuid(ids.uid);
    // Changing fsuid from 0 clears the capabilities that concern files, so they are restored.
    if (rights == FileRights::roots) check(cap_set_proc(held.get()), "cannot keep root's capabilities");
}

CreateFilesAs::~CreateFilesAs() {
    if (!switched_) return;
    ::setfsuid(::geteuid());
    ::setfsgid(::getegid());
}

}  // namespace cordon::sandbox
