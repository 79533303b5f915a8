#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Faults : public AsEachCaller {
protected:
    Faults() { scene.environment["CORDON_WORK_DIR"] = scene.top.path(); }
};
FOR_EACH_CALLER(Faults);

// strace makes the first use of a system call in each process fail, then the second, and so on, until none is left.
TEST_P(Faults, WhicheverSetUpStepFailsTheAgentNeverStarts) {
    Arguments steps{"unshare",
                    "setsid",
                    "sethostname",
                    "mount",
                    "mount_setattr",
                    "pivot_root",
                    "umount2",
                    "close_range",
                    "capset",
                    "seccomp",
                    "landlock_create_ruleset",
                    "landlock_restrict_self",
                    "listen",
                    "setpgid",
                    "mknodat",
                    "sendfile",
                    "fsmount",
                    "move_mount"};
    if (as_root()) steps = steps + Arguments{"setgroups", "setresuid", "setresgid"};
    scene.write(".env", "hidden");
    const std::string probe = "echo started; cat .env; echo x > file";
    const int most = full_run() ? 1000 : 3;
    for (const std::string& step : steps) {
        for (int nth = 1; nth <= most; ++nth) {
            const Finished run = scene.try_shell(fmt::format(
                "strace -f -o ../trace -e trace={0} -e inject={0}:error=EIO:when={1} cordon run -- bash -c '{2}'", step,
                nth, probe));
            const std::string trace = scene.top.read("trace");
            const auto failed = trace.find("(INJECTED)");
            if (failed == std::string::npos) {
                EXPECT_GT(nth, 1) << step << " is never called";
                EXPECT_EQ(run.out, "started\n") << step << run.err;
                break;
            }
            const std::string line = trace.substr(trace.rfind('\n', failed) + 1, failed - trace.rfind('\n', failed));
            if (contains(line, "MOUNT_ATTR_IDMAP")) continue;  // idmapping has a fallback
            EXPECT_EQ(run.status, 125) << line << run.err;
            EXPECT_EQ(run.out, "") << line;
        }
    }
    EXPECT_EQ(scene.shell("find .. -mindepth 2 -maxdepth 2 -path '../cordon-*'"), "");
}

// strace plays a kernel that reports success and moves nobody.
TEST_P(Faults, InitChecksThatItIsInTheNewRoot) {
    const std::string traced = "strace -f -o /dev/null ";
    EXPECT_EQ(scene.shell(traced + "cordon run -- echo started"), "started\n");
    const Finished run = scene.try_shell(traced + "-e inject=pivot_root,umount2:retval=0 cordon run -- echo started");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("did not move init"));
}

TEST(FullDisk, UnderTheLogStopsTheRunAndUnderThePatchChangesNothing) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::root);
    scene.write("../inner.sh", R"(
        export CORDON_WORK_DIR=$HOME/..; mkdir ../small; mount -t tmpfs -o size=64k tmpfs ../small
        cordon run --out ../small/log -- bash -c 'for n in {1..5000}; do cat /dev/null; done; echo unrecorded'; echo $?
        cordon audit show ../small/log > /dev/null; echo $?
        rm -r ../small/log
        cordon run --mode fix --out ../small/patch -- sh -c 'echo x > a; head -c 1M /dev/urandom > b'; echo $? $(ls)
        cordon apply ../small/patch; echo $(ls)
        mount -t tmpfs -o size=64k tmpfs .; cd "$PWD"; echo old > a
        cordon run --mode fix -- sh -c 'echo new > a; head -c 1M /dev/urandom > b'; echo $? $(ls -A) $(cat a)
        grep -o '"outcome": "[a-z]*"' ~/.local/state/cordon/latest/run.json
        mount -o remount,size=8M .; cordon apply; echo $? $(ls -A) $(cat a))");
    const Finished run = scene.try_shell("unshare --mount bash ../inner.sh");
    EXPECT_EQ(run.out, "125\n0\n125\n\n125 a old\n\"outcome\": \"error\"\n0 a b new\n") << run.err;
    EXPECT_THAT(run.err, HasSubstr("cannot write the audit log: No space left"));
}

}  // namespace
}  // namespace cordon::test
