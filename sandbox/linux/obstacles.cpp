#include "sandbox/linux/obstacles.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

// One way to start a container, and how it spells each setting.
struct ContainerKind {
    const char* file;      // it has this file, unless that is null,
    const char* variable;  // and this variable, unless that is null
    std::string_view where;
    std::string_view no_seccomp;
    std::string_view no_apparmor;
    std::string_view whole_proc;
    std::string_view rights;  // the four capabilities with which root needs no user namespace
    std::string_view user;
};

constexpr std::string_view dockers_rights =
    "--cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add DAC_READ_SEARCH --cap-add SYS_PTRACE";
constexpr std::string_view gitlabs_rights = R"(cap_add = ["SYS_ADMIN", "NET_ADMIN", "DAC_READ_SEARCH", "SYS_PTRACE"])";

// The first that fits counts.
constexpr std::array<ContainerKind, 5> container_kinds{{
    {nullptr, "KUBERNETES_SERVICE_HOST", "in the container's securityContext, set",
     "seccompProfile: {type: Unconfined}", "appArmorProfile: {type: Unconfined}",
     "procMount: Unmasked (with hostUsers: false in the pod's spec)",
     "capabilities: {add: [SYS_ADMIN, NET_ADMIN, DAC_READ_SEARCH, SYS_PTRACE]}", "runAsUser: {0} runAsGroup: {1}"},
    // Docker's API, which GitLab uses, has no word for unmasking /proc.
    {"/.dockerenv", "GITLAB_CI", "under [runners.docker] in the runner's config.toml, add",
     R"("seccomp=unconfined" to security_opt)", R"("apparmor=unconfined" to security_opt)", gitlabs_rights,
     gitlabs_rights, R"(user = "{0}:{1}")"},
    {"/.dockerenv", "GITHUB_ACTIONS", "to the job's container.options, add", "--security-opt seccomp=unconfined",
     "--security-opt apparmor=unconfined", "--security-opt systempaths=unconfined", dockers_rights, "--user {0}:{1}"},
    {"/run/.containerenv", nullptr, "to podman run, add", "--security-opt seccomp=unconfined",
     "--security-opt apparmor=unconfined", "--security-opt unmask=ALL", dockers_rights, "--user {0}:{1}"},
    {"/.dockerenv", nullptr, "to docker run, add", "--security-opt seccomp=unconfined",
     "--security-opt apparmor=unconfined", "--security-opt systempaths=unconfined", dockers_rights, "--user {0}:{1}"},
}};

bool setting_is(const char* name, const char* value) {
    return trim(read_kernel_file(fmt::format("/proc/sys/{}", name))) == value;
}

// The kernel lets a user namespace mount /proc only if no file of the present one is covered.
bool proc_is_masked() {
    const std::string mounts = read_kernel_file("/proc/self/mounts");
    return std::ranges::any_of(split(mounts, '\n'), [](std::string_view line) {
        return contains(line, " /proc/") && !contains(line, " /proc/sys/fs/binfmt_misc ");
    });
}

bool has_seccomp_filter() {
    return ::prctl(PR_GET_SECCOMP) > 0;
}

const ContainerKind* this_container() {
    // A virtual machine that was made from a container's image has its files too, but none of its restrictions.
    if (::prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 1 && !proc_is_masked() && !has_seccomp_filter()) return nullptr;
    const auto environment = Environment::of_process();
    const auto* kind = std::ranges::find_if(container_kinds, [&](const ContainerKind& each) {
        return (each.file == nullptr || ::access(each.file, F_OK) == 0) &&
               (each.variable == nullptr || environment.get(each.variable));
    });
    return kind == container_kinds.end() ? nullptr : kind;
}

// Why this machine gives no user namespace to an ordinary program, or nothing.
std::string_view ban_on_user_namespaces() {
    if (setting_is("user/max_user_namespaces", "0")) return "user namespaces are off (user.max_user_namespaces is 0)";
    if (setting_is("kernel/unprivileged_userns_clone", "0"))
        return "user namespaces are off (kernel.unprivileged_userns_clone is 0)";
    if (setting_is("kernel/apparmor_restrict_unprivileged_userns", "1"))
        return "AppArmor restricts user namespaces, as on Ubuntu 24.04";
    return {};
}

std::string cure_in_container(const ContainerKind& kind, const Caller& caller) {
    const std::string_view ban = caller.privileged ? "" : ban_on_user_namespaces();
    std::vector<std::string> settings;
    if (has_seccomp_filter()) settings.emplace_back(kind.no_seccomp);
    if (contains(read_kernel_file("/proc/self/attr/current"), "(enforce)")) settings.emplace_back(kind.no_apparmor);
    if (!ban.empty()) {
        settings.push_back(fmt::format("{}, and run as root, because on its host {}", kind.rights, ban));
    } else if (!caller.privileged && proc_is_masked()) {
        settings.emplace_back(kind.whole_proc);
    }
    // Root cannot enter a user namespace without SETFCAP.
    if (settings.empty())
        settings.push_back(
            fmt::format("{}, or keep its default capabilities", fmt::format(fmt::runtime(kind.user), 1000, 1000)));
    return fmt::format("this container does not allow it; {} {}", kind.where,
                       join(settings, kind.no_seccomp.starts_with("--") ? " " : " and "));
}

std::string likely_obstacle(int error, const Caller& caller) {
    if (error == ENODEV) return "the kernel lacks overlayfs; run modprobe overlay";
    const std::string_view ban = caller.privileged ? "" : ban_on_user_namespaces();
    // ENOSPC is the kernel's answer once a user has all the namespaces that it may.
    if (error != EPERM && error != EACCES && error != ENOSYS && (error != ENOSPC || ban.empty())) return {};
    if (const ContainerKind* kind = this_container()) return cure_in_container(*kind, caller);
    if (caller.privileged) return "a seccomp filter or a security module forbids that to root here";
    const char* cure = caller.is_root ? "give root its usual capabilities" : "use --sudo";
    if (ban.starts_with("AppArmor") || contains(read_kernel_file("/proc/self/attr/current"), "(enforce)")) {
        return fmt::format("{}; {}, or install cordon's .deb, which has an AppArmor profile",
                           ban.empty() ? "AppArmor restricts this program" : ban, cure);
    }
    return fmt::format("{}; {}",
                       !ban.empty()       ? ban
                       : proc_is_masked() ? "a part of /proc is covered"
                                          : "user namespaces may be restricted here",
                       cure);
}

}  // namespace

void fail_with_cure(const std::string& what, int error, const Caller& caller) {
    const std::string obstacle = likely_obstacle(error, caller);
    fail("{}{}{}", what, obstacle.empty() ? "" : "; ", obstacle);
}

void refuse_useless_sudo(const Caller& caller) {
    if (caller.privileged || caller.ids.uid == ::geteuid()) return;
    const ContainerKind* kind = this_container();
    fail("root lacks the rights to build a sandbox here, so run cordon without sudo{}",
         kind != nullptr ? fmt::format("; or, {} {}", kind->where, kind->rights) : "");
}

std::string how_to_run_as(Ids owner) {
    const ContainerKind* kind = this_container();
    if (kind == nullptr && owner.uid != ::geteuid()) return "use --sudo, or chown it";
    if (kind == nullptr) return "use --sudo, or run cordon with that group through sg";
    return fmt::format("chown it, or {} {}", kind->where, fmt::format(fmt::runtime(kind->user), owner.uid, owner.gid));
}

Variables variables_of_this_place() {
    const auto environment = Environment::of_process();
    Variables variables;
    for (const ContainerKind& kind : container_kinds) {
        if (kind.variable != nullptr && environment.get(kind.variable)) variables[kind.variable] = "1";
    }
    return variables;
}

}  // namespace cordon::sandbox
