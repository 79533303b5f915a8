// Compiles the system call tables into BPF programs, as C++ arrays, for each supported architecture.
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "sandbox/linux/filters/tables.hpp"

namespace cordon::sandbox {
namespace {

constexpr scmp_datum_t socket_type_mask = 0xf;

scmp_arg_cmp equal(unsigned argument, scmp_datum_t value) {
    return {argument, SCMP_CMP_EQ, value, 0};
}

scmp_arg_cmp differs(unsigned argument, scmp_datum_t value) {
    return {argument, SCMP_CMP_NE, value, 0};
}

scmp_arg_cmp masked(unsigned argument, scmp_datum_t mask, scmp_datum_t value) {
    return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

class Builder {
public:
    Builder(std::uint32_t architecture, std::uint32_t otherwise) : context_(seccomp_init(otherwise), seccomp_release) {
        if (!context_) fail("libseccomp cannot start");
        if (architecture != seccomp_arch_native()) {
            must(seccomp_arch_add(context_.get(), architecture));
            must(seccomp_arch_remove(context_.get(), SCMP_ARCH_NATIVE));
        }
        must(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
        // This lays the filter out as a binary tree, which loads five times faster than a list.
        must(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
    }

    void add(std::uint32_t action, std::string_view names, const std::vector<scmp_arg_cmp>& conditions = {}) {
        for (const std::string_view name : split(names, ' ')) {
            const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
            if (number == __NR_SCMP_ERROR) fail("libseccomp does not know the system call {}", name);
            must(seccomp_rule_add_array(context_.get(), action, number, conditions.size(), conditions.data()));
        }
    }

    void allow(std::string_view names, const std::vector<scmp_arg_cmp>& conditions = {}) {
        add(SCMP_ACT_ALLOW, names, conditions);
    }

    // Allows the call unless the argument's low `bits` are one of the `refused` values. The kernel ignores an int's
    // upper half, so "not equal" would let too much through. This allows each prefix of bits that no refused value has.
    void allow_unless(std::string_view name, unsigned argument, const std::vector<scmp_datum_t>& refused, unsigned bits,
                      scmp_datum_t mask = 0, scmp_datum_t prefix = 0) {
        if (std::ranges::none_of(refused, [&](scmp_datum_t value) { return (value & mask) == prefix; }))
            return allow(name, {masked(argument, mask, prefix)});
        if (bits == 0) return;
        const scmp_datum_t bit = scmp_datum_t{1} << (bits - 1);
        for (const scmp_datum_t next : {prefix, prefix | bit})
            allow_unless(name, argument, refused, bits - 1, mask | bit, next);
    }

    [[nodiscard]] std::string as_array(std::string_view name) const {
        const Fd file = make_memory_file();
        must(seccomp_export_bpf(context_.get(), file.get()));
        ::lseek(file.get(), 0, SEEK_SET);
        std::string text = fmt::format("constexpr sock_filter {}[] = {{\n", name);
        for (sock_filter step{}; ::read(file.get(), &step, sizeof step) == sizeof step;) {
            text += fmt::format("    {{{}, {}, {}, {}U}},\n", step.code, step.jt, step.jf, step.k);
        }
        return text + "};\n";
    }

private:
    static void must(int result) {
        if (result < 0) throw SystemError(-result, "libseccomp refused a rule");
    }

    std::unique_ptr<void, decltype(&seccomp_release)> context_;
};

void allow_ip_and_route_sockets(Builder& filter) {
    for (const int family : {AF_INET, AF_INET6}) {
        for (const auto& [type, protocol] : {std::pair{SOCK_STREAM, IPPROTO_TCP}, std::pair{SOCK_DGRAM, IPPROTO_UDP}}) {
            filter.allow("socket", {equal(0, family), masked(1, socket_type_mask, type), equal(2, 0)});
            filter.allow("socket", {equal(0, family), masked(1, socket_type_mask, type), equal(2, protocol)});
        }
    }
    filter.allow("socket", {equal(0, AF_NETLINK), equal(2, NETLINK_ROUTE)});
}

// clone3 passes its flags in memory, which a filter cannot read. It gets ENOSYS, so the C library uses clone.
void allow_clone_without_namespaces(Builder& filter) {
    constexpr scmp_datum_t namespaces =
        CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    filter.allow("clone", {masked(0, namespaces, 0)});
}

// Init sees every rename, but only those calls to set times that give a path and no times, as git's touches do.
void watch_overlay_calls(Builder& filter) {
    filter.add(SCMP_ACT_NOTIFY, syscalls::renames);
    filter.add(SCMP_ACT_NOTIFY, "utime", {equal(1, 0)});
    filter.allow("utime", {differs(1, 0)});
    filter.add(SCMP_ACT_NOTIFY, "utimensat", {differs(1, 0), equal(2, 0)});
    filter.allow("utimensat", {differs(1, 0), differs(2, 0)});
    filter.allow("utimensat", {equal(1, 0)});
}

Builder agent_filter(std::uint32_t architecture, bool may_run_own_code, bool has_writable_overlay, bool traces_files) {
    Builder filter(architecture, SCMP_ACT_ERRNO(ENOSYS));
    for (const std::string_view names : {syscalls::basic, syscalls::sockets, syscalls::work}) filter.allow(names);
    filter.add(traces_files ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW, syscalls::look_ups);
    if (may_run_own_code) filter.allow(syscalls::own_code);
    filter.add(SCMP_ACT_NOTIFY, syscalls::watched);
    if (has_writable_overlay) {
        watch_overlay_calls(filter);
    } else {
        for (const std::string_view names : {syscalls::renames, syscalls::touches}) filter.allow(names);
    }
    filter.add(SCMP_ACT_ERRNO(EPERM), syscalls::forbidden);

    allow_clone_without_namespaces(filter);
    allow_ip_and_route_sockets(filter);
    filter.allow("socket socketpair", {equal(0, AF_UNIX)});
    // The first pushes keys into a terminal. FS_IOC_RESVSP, RESVSP64 and ZERO_RANGE are other names for fallocate.
    filter.allow_unless("ioctl", 1, {TIOCSTI, _IO('X', 40), _IO('X', 42), _IO('X', 57)}, 16);
    // A process that is not dumpable would hide its execs from init, so asking for that succeeds and does nothing.
    filter.allow_unless("prctl", 0, {PR_SET_DUMPABLE}, 8);
    filter.add(SCMP_ACT_ERRNO(0), "prctl", {equal(0, PR_SET_DUMPABLE)});
    for (const scmp_datum_t persona : {0x0U, unsigned{ADDR_NO_RANDOMIZE}, 0xffffffffU}) {
        filter.allow("personality", {masked(0, 0xffffffff, persona)});
    }
    // fallocate could fill the disk between two checks of the disk limit. The C library falls back on writing.
    filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), "fallocate");
    // The agent's files never outlive the run as they are, so flushing the host's disks would only slow others down.
    for (const char* name : {"sync", "syncfs"}) filter.add(SCMP_ACT_ERRNO(0), name);
    return filter;
}

Builder init_filter(std::uint32_t architecture) {
    Builder filter(architecture, SCMP_ACT_ERRNO(ENOSYS));
    filter.allow(syscalls::init);
    for (const int family : {AF_INET, AF_INET6})
        filter.allow("socket", {equal(0, family), masked(1, socket_type_mask, SOCK_STREAM), equal(2, 0)});
    filter.allow("ioctl", {masked(1, _IOC_TYPEMASK << _IOC_TYPESHIFT, SECCOMP_IOC_MAGIC << _IOC_TYPESHIFT)});
    return filter;
}

Builder proxy_filter(std::uint32_t architecture) {
    Builder filter(architecture, SCMP_ACT_ERRNO(ENOSYS));
    for (const std::string_view names : {syscalls::basic, syscalls::look_ups, syscalls::sockets}) filter.allow(names);
    filter.allow("connect");
    allow_ip_and_route_sockets(filter);
    filter.allow("clone", {masked(0, CLONE_THREAD, CLONE_THREAD)});
    filter.allow("prlimit64", {equal(0, 0)});
    for (const scmp_datum_t request : {FIONBIO, FIONREAD}) filter.allow("ioctl", {equal(1, request)});
    return filter;
}

Builder worker_filter(std::uint32_t architecture) {
    Builder filter(architecture, SCMP_ACT_ERRNO(ENOSYS));
    for (const std::string_view names :
         {syscalls::basic, syscalls::look_ups, syscalls::work, syscalls::renames, syscalls::touches, syscalls::worker})
        filter.allow(names);
    allow_clone_without_namespaces(filter);
    filter.allow("ioctl", {equal(1, TCGETS)});
    filter.add(SCMP_ACT_ERRNO(EPERM), "socket socketpair");
    return filter;
}

std::string filters_for(std::uint32_t architecture) {
    // The bits of an agent's place in the list are the members of AgentFilter.
    std::string agents;
    std::string list = "constexpr std::array<std::span<const sock_filter>, 8> agent_programs{";
    for (unsigned bits = 0; bits < 8; ++bits) {
        const std::string name = fmt::format("agent_program_{}", bits);
        agents += agent_filter(architecture, (bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0).as_array(name);
        list += name + ", ";
    }
    return agents + list + "};\n" + init_filter(architecture).as_array("init_program") +
           proxy_filter(architecture).as_array("proxy_program") +
           worker_filter(architecture).as_array("worker_program");
}

}  // namespace
}  // namespace cordon::sandbox

int main(int argc, char** argv) try {
    using cordon::sandbox::filters_for;
    if (argc != 2) cordon::fail("usage: compile_filters OUTPUT");
    // The filters are for the kernel that cordon will run on, so libseccomp must not ask the one that it is built on.
    ::seccomp_api_set(6);
    // A test defines CORDON_ARM64_FILTERS to check the arm64 filters on any machine.
    cordon::write_file(argv[1], "#if defined(__aarch64__) || defined(CORDON_ARM64_FILTERS)\n" +
                                    filters_for(SCMP_ARCH_AARCH64) + "#elif defined(__x86_64__)\n" +
                                    filters_for(SCMP_ARCH_X86_64) +
                                    "#else\n#error cordon supports x86-64 and arm64\n#endif\n");
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
