#include "sandbox/plan/system_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/text.hpp"
#include "proxy/capture/listeners.hpp"
#include "sandbox/linux/cgroup_view.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::array system_folders{"/usr", "/bin", "/sbin", "/lib", "/lib64"};

// This list leaves out accounts, keys, package sources and shell profiles, since any of them can hold a credential.
constexpr std::string_view harmless_in_etc =
    "alternatives ld.so.cache os-release localtime mime.types protocols services terminfo ssl/openssl.cnf";
// Only compilers and larger runtimes read these, and each costs a mount.
constexpr std::string_view harmless_for_toolchains =
    "ld.so.conf ld.so.conf.d debian_version timezone inputrc fonts java-* python3* maven/m2.conf maven/logging";

// What packages install outside /usr, and what the kernel says of the processors and the memory.
constexpr std::array harmless_elsewhere{"/var/lib/dpkg",
                                        "/var/lib/gems",
                                        "/var/lib/texmf",
                                        "/var/lib/ghostscript",
                                        "/var/cache/fontconfig",
                                        "/sys/devices/system/cpu",
                                        "/sys/devices/system/node",
                                        "/sys/kernel/mm/transparent_hugepage"};

// Where programs under /usr keep settings, such as npm's registry token.
constexpr std::array settings_in_usr{"/usr/etc", "/usr/local/etc"};

void add_system_path(SandboxPlan& plan, const std::string& path) {
    const TracedPath route = trace(path);
    if (!route.exists) return;
    plan.links.insert(plan.links.end(), route.links.begin(), route.links.end());
    if (route.real != "/usr" && within(route.real, "/usr")) return;
    plan.mounts[route.real] = {Mount::Kind::system, {.run = !within(route.real, "/etc")}};
}

void add_from_etc(SandboxPlan& plan, std::string_view patterns) {
    for (const std::string_view pattern : split(patterns, ' ')) {
        for (const std::string& path : expand_below("/etc", pattern)) add_system_path(plan, path);
    }
}

void add_made_files(SandboxPlan& plan) {
    const auto [uid, gid] = plan.agent;
    plan.files.insert({
        {"/etc/passwd", fmt::format("agent:x:{}:{}:agent:{}:/bin/bash\nroot:x:0:0:root:/root:/bin/false\n"
                                    "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
                                    uid, gid, plan.caller.home)},
        {"/etc/group", fmt::format("agent:x:{}:\nroot:x:0:\nnogroup:x:65534:\n", gid)},
        {"/etc/hosts", "127.0.0.1 localhost cordon\n::1 localhost\n"},
        {"/etc/resolv.conf", fmt::format("nameserver {}\n", proxy::capture_address)},
        {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
        // Background maintenance would only copy the repository into scratch space.
        {"/etc/gitconfig",
         "[user]\n\tname = agent\n\temail = agent@cordon.invalid\n[safe]\n\tdirectory = *\n"
         "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"},
    });
    plan.links.insert(plan.links.end(), {
                                            {"/etc/ssl/cert.pem", ca_bundle},
                                            {"/etc/mtab", "/proc/self/mounts"},
                                            {"/dev/fd", "/proc/self/fd"},
                                            {"/dev/stdin", "/proc/self/fd/0"},
                                            {"/dev/stdout", "/proc/self/fd/1"},
                                            {"/dev/stderr", "/proc/self/fd/2"},
                                            {"/dev/ptmx", "pts/ptmx"},
                                        });
}

// Programs on Red Hat's and SUSE's systems have these paths built in.
void add_other_names_of_bundle(SandboxPlan& plan) {
    for (const char* path : {"/etc/pki/tls/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"}) {
        if (::access(path, F_OK) == 0) plan.links.push_back({path, ca_bundle});
    }
}

}  // namespace

void plan_system_view(SandboxPlan& plan) {
    plan.has_system_view = true;
    add_from_etc(plan, harmless_for_toolchains);
    for (const char* path : harmless_elsewhere) add_system_path(plan, path);
    // Debian's PostgreSQL puts its sockets and logs here, also for a cluster that a test makes.
    if (is_folder("/var/log/postgresql"))
        plan.links.insert(plan.links.end(),
                          {{"/var/run", "/run"}, {"/run/postgresql", "/var/tmp"}, {"/var/log/postgresql", "/var/tmp"}});
    for (const std::string& path : cgroup_view_folders()) plan.mounts[path] = {Mount::Kind::blank};
    plan.files[memory_limit_file] = fmt::format("{}\n", plan.limits.memory);
}

void plan_system(SandboxPlan& plan) {
    for (const char* path : system_folders) add_system_path(plan, path);
    add_from_etc(plan, harmless_in_etc);
    for (const char* path : settings_in_usr) {
        if (!names_in(AT_FDCWD, path).empty()) plan.mounts[path] = {Mount::Kind::blank};
    }
    add_made_files(plan);
    add_other_names_of_bundle(plan);

    const Mount scratch{Mount::Kind::scratch, {.write = true, .run = plan.programs.own_code}};
    for (const char* path : {"/tmp", "/var/tmp", "/dev/shm", output_folder}) plan.mounts[path] = scratch;
    const TracedPath home = trace(plan.caller.home);
    if (home.real == "/") return;
    plan.mounts[home.real] = scratch;
    plan.links.insert(plan.links.end(), home.links.begin(), home.links.end());
}

}  // namespace cordon::sandbox
