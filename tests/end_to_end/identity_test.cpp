#include <sys/syscall.h>
#include <unistd.h>

#include "tests/end_to_end/helpers.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

class Identity : public AsEachCaller {
protected:
    // The errno of each call, or 0. None has an effect beyond its own process.
    static std::string trying(const Arguments& calls) {
        std::string code = "import ctypes\nlibc = ctypes.CDLL(None, use_errno=True)\n";
        for (const std::string& call : calls)
            code += "print(ctypes.get_errno() if libc.syscall(" + call + ") < 0 else 0, end=' ')\n";
        return code;
    }
};
FOR_EACH_CALLER(Identity);

TEST_P(Identity, TheAgentIsUnprivilegedAndHasAnAccount) {
    const Finished run =
        scene.run({"--allow-program", "id"},
                  "id -un; grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | cut -f2 | tr -s 0; id -u");
    EXPECT_THAT(run.out, testing::StartsWith("agent\n0\n0\n0\n0\n0\n1\n2\n"));
    EXPECT_THAT(run.out, Not(testing::EndsWith("\n0\n")));
}

TEST(IdentityAsRoot, SupplementaryGroupsAreDropped) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::root);
    EXPECT_EQ(scene.shell("setpriv --groups 4242,4243 cordon run -- id -G | wc -w"), "1\n");
    EXPECT_EQ(scene.shell("setpriv --groups 4242,4243 id -G | wc -w"), "3\n");
}

TEST_P(Identity, EveryNamespaceIsTheAgentsOwn) {
    for (const std::string name : {"pid", "mnt", "net", "ipc", "uts", "cgroup", "user"}) {
        const std::string look = "readlink /proc/self/ns/" + name;
        const std::string inside = scene.run({}, look).out;
        EXPECT_THAT(inside, HasSubstr(name));
        EXPECT_EQ(inside == scene.shell(look), name == "user" && as_root()) << name;
    }
}

TEST_P(Identity, NoDescriptorIsInheritedAndTheStreamsArePipes) {
    const std::string list =
        "bash -c 'for fd in /proc/$$/fd/*; do readlink $fd; done' < ../in 7> ../seven > ../out 2> ../err || true; cut "
        "-d: -f1 ../out";
    scene.write(scene.top / "in", "");
    EXPECT_EQ(scene.shell("cordon run -- " + list), "pipe\npipe\npipe\n");
    EXPECT_THAT(scene.shell(list), HasSubstr("seven"));
}

TEST_P(Identity, DangerousSystemCallsAreRefused) {
    const Arguments calls{fmt::format("{}, 0x10000000", SYS_unshare),  // a user namespace
                          fmt::format("{}, 0, -2, 1", SYS_keyctl),     // this process's keyring
                          fmt::format("{}, 1, ctypes.create_string_buffer(120)", SYS_io_uring_setup),
                          fmt::format("{}, b'x', 0", SYS_memfd_create),
                          fmt::format("{}, 16, 3, 15", SYS_socket),       // netlink, but not for routes
                          fmt::format("{}, 0, 0, 0, 0", SYS_ptrace),      // PTRACE_TRACEME
                          fmt::format("{}, 0x400000", SYS_personality)};  // READ_IMPLIES_EXEC
    EXPECT_EQ(run_python(scene, {}, trying(calls)).out, "1 1 38 38 38 38 38 ");
    for (const std::string& call : calls) {
        if (!contains(call, "0, 0, 0, 0")) {
            EXPECT_EQ(run_python_unconfined(scene, trying({call})).out, "0 ") << call;
        }
    }
}

TEST_P(Identity, CloneCannotMakeANamespace) {
    const std::string code = fmt::format(R"(
import ctypes, os
libc = ctypes.CDLL(None)
for call in (({0}, 0x10000011, 0, 0, 0, 0), ({1}, (ctypes.c_uint64 * 8)(0x10000000, 0, 0, 0, 17), 64), ({0}, 17, 0, 0, 0, 0)):
    child = libc.syscall(*call)
    if child == 0: os._exit(0)
    print(child > 0))",
                                         SYS_clone, SYS_clone3);
    EXPECT_EQ(run_python(scene, fix_mode, code).out, "False\nFalse\nTrue\n");
    EXPECT_EQ(run_python_unconfined(scene, code).out, "True\nTrue\nTrue\n");
}

#ifdef __x86_64__
TEST_P(Identity, ACallThroughAnotherAbiKillsTheProcess) {
    const std::string x32_getpid = trying({"0x40000027"});
    EXPECT_EQ(run_python(scene, {}, x32_getpid).status, 128 + SIGSYS);
    EXPECT_EQ(run_python_unconfined(scene, x32_getpid).status, 0);
}
#endif

TEST_P(Identity, OrdinaryRuntimeFeaturesWork) {
    const Finished run = run_python(scene, {}, R"(
import asyncio, multiprocessing, os, pty, socket, threading
with multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1, -2]) == [1, 2]
thread = threading.Thread(target=asyncio.run, args=[asyncio.sleep(0)]); thread.start(); thread.join()
for family, address in ((socket.AF_UNIX, "/tmp/socket"), (socket.AF_INET, ("0.0.0.0", 8080)), (socket.AF_INET6, ("::1", 8081))):
    server = socket.socket(family); server.bind(address); server.listen()
    socket.socket(family).connect(address)
pty.openpty(); socket.if_nameindex(); socket.getaddrinfo(socket.gethostname(), 80)
os.makedirs("/tmp/a/b"); os.rename("/tmp/a/b", "/tmp/b"); print("whole"))");
    EXPECT_EQ(run.out, "whole\n") << run.err;
    EXPECT_THAT(scene.records("connect"), IsEmpty());
}

TEST_P(Identity, TheAgentHasTheCallersCoresAndUmask) {
    const std::string look = "grep -E '^(Cpus_allowed_list|Umask)' /proc/self/status";
    for (const std::string before : {"", "umask 027; taskset -c 0 "})
        EXPECT_EQ(scene.shell(before + "cordon run -- " + look), scene.shell(before + look));
}

TEST_P(Identity, AServerOnTheHostsLoopbackCannotBeReached) {
    const ScriptedGitHub server(nlohmann::json::object());
    const std::string fetch = "curl -s -o /dev/null -w %{http_code} " + server.url();
    EXPECT_EQ(scene.run({"--allow-program", "curl"}, fetch).out, "000");
    EXPECT_THAT(server.requests(), IsEmpty());
    EXPECT_EQ(scene.shell(fetch), "404");
}

TEST_P(Identity, InitIsBeyondTheAgentsReach) {
    const Finished run = run_python(scene, fix_mode,
                                    fmt::format(R"(
import ctypes, os, signal, subprocess
for number in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM): os.kill(1, number)
child = subprocess.Popen(["sleep", "60"])
for pid in (1, child.pid): print(os.path.exists(f"/proc/{{pid}}/fd"), ctypes.CDLL(None).syscall({}, 0x4206, pid, 0, 0)))",
                                                SYS_ptrace));
    EXPECT_EQ(run.out, "False -1\nTrue 0\n") << run.err;
}

TEST_P(Identity, TheProxyAndInitAreConfinedToo) {
    LiveRun run(scene, {}, "echo; read");
    for (const pid_t process : {run.proxy(), run.init()}) {
        const std::string status = read_file(fmt::format("/proc/{}/status", process), 1 << 16);
        for (const char* line : {"CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"})
            EXPECT_THAT(status, HasSubstr(line));
        EXPECT_THAT(status, Not(HasSubstr("Uid:\t0\t")));
    }
    const auto network_of = [](pid_t process) {
        return read_file(fmt::format("/proc/{}/net/fib_trie", process), 1 << 20);
    };
    EXPECT_THAT(network_of(run.init()), HasSubstr("198.18.0.1"));
    EXPECT_THAT(network_of(run.proxy()), Not(HasSubstr("198.18.0.1")));
    if (!as_root()) {
        EXPECT_NE(scene.try_shell(fmt::format("cat /proc/{}/maps", run.proxy())).status, 0);
        EXPECT_EQ(scene.try_shell(fmt::format("cat /proc/{}/maps", run.pid())).status, 0);
    }
}

}  // namespace
}  // namespace cordon::test
