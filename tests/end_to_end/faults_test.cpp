#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Faults : public AsEachCaller {
protected:
    Faults() { scene.environment["CORDON_WORK_DIR"] = scene.top.path(); }
    // What a run keeps on purpose, when its patch worker is killed, is no leftover.
    [[nodiscard]] std::string leftovers() const {
        return scene.shell("find .. -mindepth 2 -maxdepth 2 -path '../cordon-*' ! -name '*-kept'");
    }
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
    EXPECT_EQ(leftovers(), "");
}

// strace plays a kernel that reports success and moves nobody.
TEST_P(Faults, InitChecksThatItIsInTheNewRoot) {
    const std::string traced = "strace -f -o /dev/null ";
    EXPECT_EQ(scene.shell(traced + "cordon run -- echo started"), "started\n");
    const Finished run = scene.try_shell(traced + "-e inject=pivot_root,umount2:retval=0 cordon run -- echo started");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("did not move init"));
}

TEST_P(Faults, KillingAnyProcessAtAnyMomentLeavesTheCheckoutWholeAndNothingBehind) {
    const std::string reset = "for n in {1..40}; do mkdir -p d$n; echo before > d$n/file; done; rm -rf new";
    const std::string marker = scene.top / "marker";
    const Command run =
        scene.command({scene.top / "bin/cordon", "run", "--mode", "fix", "--", "bash", "-c",
                       "for f in d*/file; do echo after > $f; done; mkdir new; echo after > new/file", marker});
    const Fd nothing = open_file("/dev/null", O_RDWR);
    scene.shell(reset);
    const auto start = std::chrono::steady_clock::now();
    ASSERT_EQ(run_command(run).status, 0);
    const auto length = std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);

    std::mt19937 random(20260101);
    std::map<std::string, int> states;
    for (int round = 0; round < (full_run() ? 500 : 20); ++round) {
        scene.shell(reset);
        Background supervisor(run, {nothing.get(), nothing.get(), nothing.get()});
        // The first round kills the run at its start, and the second once it has applied its patch.
        if (round == 1)
            eventually([&] {
                return scene.try_shell("test -e new/file && grep -q applied " + scene.run_folder() + "/run.json")
                           .status == 0;
            });
        if (round > 1) ::usleep(random() % length.count());
        // Frozen, the supervisor cannot reap a child, so each id below is still that child's.
        ::kill(supervisor.pid(), SIGSTOP);
        std::vector<pid_t> victims = children_of(supervisor.pid());
        victims.push_back(supervisor.pid());
        ::kill(victims[random() % victims.size()], SIGKILL);
        ::kill(supervisor.pid(), SIGCONT);
        supervisor.wait();

        ASSERT_TRUE(eventually([&] { return processes_marked(marker).empty(); })) << round;
        const Finished shown = scene.cordon({"audit", "show"});
        EXPECT_TRUE(shown.status == 0 || scene.shell("cat " + scene.run_folder() + "/audit.jsonl || true").empty())
            << shown.err;
        const std::string state(trim(scene.shell("find . -type f -exec cat {} + | sort | uniq -c")));
        EXPECT_THAT(state, testing::AnyOf("40 before", "41 after")) << round;
        ++states[state];
        // A process that has lost its command line may still hold the work folder's lock for a moment.
        EXPECT_TRUE(eventually([&] { return leftovers().empty() || (scene.cordon({"audit", "show"}), false); }))
            << round;
    }
    EXPECT_GT(states["40 before"], 0);
    EXPECT_GT(states["41 after"], 0);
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
