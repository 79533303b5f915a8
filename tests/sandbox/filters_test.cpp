// Evaluates the compiled arm64 filters, which this machine may not be able to load.
#include <gmock/gmock.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>

namespace cordon::sandbox::arm64 {
namespace {

#define CORDON_ARM64_FILTERS
#include "sandbox/filters.inc"

std::uint32_t evaluate(std::span<const sock_filter> program, const seccomp_data& call) {
    std::uint32_t value = 0;
    for (std::size_t at = 0;; ++at) {
        const sock_filter step = program[at];
        const auto jump = [&](bool holds) { at += holds ? step.jt : step.jf; };
        switch (step.code) {
            case BPF_LD | BPF_W | BPF_ABS:
                std::memcpy(&value, reinterpret_cast<const char*>(&call) + step.k, 4);
                break;
            case BPF_ALU | BPF_AND:
                value &= step.k;
                break;
            case BPF_JMP | BPF_JA:
                at += step.k;
                break;
            case BPF_JMP | BPF_JEQ:
                jump(value == step.k);
                break;
            case BPF_JMP | BPF_JGT:
                jump(value > step.k);
                break;
            case BPF_JMP | BPF_JGE:
                jump(value >= step.k);
                break;
            case BPF_RET:
                return step.k;
            default:
                throw std::runtime_error("an instruction that this test does not know");
        }
    }
}

constexpr int renameat = 38, openat = 56, unshare = 97, socket = 198, clone = 220, execve = 221, memfd_create = 279,
              io_uring_setup = 425;
constexpr std::uint32_t missing = SECCOMP_RET_ERRNO | ENOSYS;

seccomp_data call(int number, std::uint64_t argument = 0) {
    return {.nr = number, .arch = AUDIT_ARCH_AARCH64, .args = {argument}};
}

TEST(Arm64Filters, AllowAndRefuseWhatTheTablesSay) {
    const auto agent_program = agent_programs.at(0);
    const auto building_agent_program = agent_programs.at(1);
    const auto writing_agent_program = agent_programs.at(2);
    const auto building_writing_agent_program = agent_programs.at(3);
    EXPECT_EQ(evaluate(agent_programs.at(4), call(openat)), SECCOMP_RET_USER_NOTIF);
    EXPECT_EQ(evaluate(agent_program, call(openat)), SECCOMP_RET_ALLOW);
    EXPECT_EQ(evaluate(agent_program, call(execve)), SECCOMP_RET_USER_NOTIF);
    EXPECT_EQ(evaluate(agent_program, call(unshare)), SECCOMP_RET_ERRNO | EPERM);
    EXPECT_EQ(evaluate(agent_program, call(io_uring_setup)), missing);
    EXPECT_EQ(evaluate(agent_program, call(clone, SIGCHLD)), SECCOMP_RET_ALLOW);
    EXPECT_EQ(evaluate(agent_program, call(clone, CLONE_NEWUSER)), missing);
    EXPECT_EQ(evaluate(agent_program, call(socket, AF_UNIX)), SECCOMP_RET_ALLOW);
    EXPECT_EQ(evaluate(agent_program, call(socket, AF_VSOCK)), missing);
    EXPECT_EQ(evaluate(agent_program, call(memfd_create)), missing);
    EXPECT_EQ(evaluate(building_agent_program, call(memfd_create)), SECCOMP_RET_ALLOW);
    EXPECT_EQ(evaluate(building_agent_program, call(renameat)), SECCOMP_RET_ALLOW);
    EXPECT_EQ(evaluate(writing_agent_program, call(renameat)), SECCOMP_RET_USER_NOTIF);
    EXPECT_EQ(evaluate(building_writing_agent_program, call(renameat)), SECCOMP_RET_USER_NOTIF);
    EXPECT_EQ(evaluate(init_program, call(openat)), SECCOMP_RET_ALLOW);
    for (const int number : {execve, socket, clone}) EXPECT_EQ(evaluate(init_program, call(number)), missing);
    EXPECT_EQ(evaluate(proxy_program, call(execve)), missing);
    EXPECT_EQ(evaluate(worker_program, call(socket, AF_INET)), SECCOMP_RET_ERRNO | EPERM);
    for (const int number : {unshare, io_uring_setup}) EXPECT_EQ(evaluate(worker_program, call(number)), missing);
    EXPECT_EQ(evaluate(agent_program, {.nr = 3, .arch = AUDIT_ARCH_ARM}), SECCOMP_RET_KILL_PROCESS);
}

}  // namespace
}  // namespace cordon::sandbox::arm64
