// Each probe is bounded, so it ends by itself if a limit does not hold.
#include <unistd.h>

#include <fstream>

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Limits : public AsEachCaller {
protected:
    // Runs `code` under a tight limit, and then, as the control, without one.
    void expect_limit(const std::string& key, const std::string& value, const std::string& outcome,
                      const std::string& code, const std::string& mode = "fix") {
        scene.write("../policy.json", fmt::format(R"({{"mode": "{}", "limits": {{"{}": {}}}}})", mode, key, value));
        const Finished run =
            run_python(scene, {"--policy", "../policy.json", "--no-apply"}, code + "\nimport time; time.sleep(90)");
        EXPECT_EQ(run.status, 137) << run.err;
        EXPECT_THAT(run.err, HasSubstr("limits." + key));
        EXPECT_EQ(scene.run_json()["outcome"], outcome);
        EXPECT_EQ(run_python(scene, {"--mode", mode, "--no-apply"}, code).status, 0);
    }
};
FOR_EACH_CALLER(Limits);

TEST_P(Limits, AForkBombIsStopped) {
    expect_limit("processes", "32", "process_limit", R"(
import os, subprocess
try: children = [subprocess.Popen(["sleep", "90"]) for _ in range(64)]
except OSError: pass)");
}

TEST_P(Limits, NoCallReservesDiskSpaceAtOnce) {
    const std::string reserve = R"(
import fcntl, os, struct, tempfile
for request in (0x40305828, 0x4030582a, 0x40305839):
    with tempfile.TemporaryFile(dir="/var/tmp") as file:
        try: fcntl.ioctl(file, request, struct.pack("hhqq24x", 0, 0, 0, 1 << 20))
        except OSError: pass
        print(os.fstat(file.fileno()).st_blocks > 0))";
    EXPECT_EQ(run_python(scene, {"--mode", "fix"}, reserve).out, "False\nFalse\nFalse\n");
    EXPECT_THAT(scene.shell("python3 " + scene.write("../reserve.py", reserve)), HasSubstr("True"));
}

TEST_P(Limits, AMemoryHogIsStopped) {
    expect_limit("memory", R"("64M")", "memory_limit", "hog = b'x' * (200 << 20)");
}

TEST_P(Limits, PagesSharedByForkedProcessesCountOnce) {
    scene.write("../policy.json", R"({"limits": {"memory": "200M"}})");
    const Finished run =
        run_python(scene, {"--policy", "../policy.json"},
                   "import os, time\nshared = b'x' * (60 << 20)\nfor _ in range(3): os.fork()\ntime.sleep(0.5)");
    EXPECT_EQ(run.status, 0) << run.err;
}

TEST_P(Limits, ADiskFillerIsStoppedEvenInAClosedFolder) {
    expect_limit("disk", R"("16M")", "disk_limit", R"(
import os
os.mkdir("/tmp/closed", 0o300)
for index in range(40): open(f"/tmp/closed/{index}", "wb").write(b"x" * (1 << 20)))");
}

TEST_P(Limits, FilesWithNoNameCountTowardsTheDisk) {
    expect_limit("disk", R"("16M")", "disk_limit", R"(
import tempfile
files = [tempfile.TemporaryFile() for _ in range(40)]
for file in files: file.write(b"x" * (1 << 20)))");
}

TEST_P(Limits, ScratchSpaceInMemoryIsLimitedToo) {
    expect_limit("disk", R"("16M")", "disk_limit", R"(
try: open("/tmp/file", "wb").write(b"x" * (40 << 20))
except OSError: pass)",
                 "review");
}

TEST_P(Limits, AFloodOfOutputIsStopped) {
    expect_limit("disk", R"("2M")", "disk_limit", "print('x' * (4 << 20))", "review");
}

TEST_P(Limits, AFloodOfExecsIsRecordedWhole) {
    EXPECT_EQ(scene.run({}, "for ((i = 0; i < 250; ++i)); do cat /dev/null & uname 2>/dev/null; wait; done").status, 0);
    EXPECT_EQ(scene.records("exec").size(), 501);
}

TEST_P(Limits, RunJsonSaysWhatEnforcedThem) {
    const std::string joined = scene.run({}, "grep -c . /proc/self/cgroup; ulimit -u").out;
    const std::string by = scene.run_json()["limits_enforced_by"];
    EXPECT_THAT(by, testing::AnyOf("cgroup v1", "cgroup v2", "rlimits and polling"));
    EXPECT_EQ(joined.ends_with("\n1160\n"), by == "rlimits and polling");
}

// As systemd delegates one to each user. scripts/test-kernel runs this where the machine itself has cgroup v1.
TEST(LimitsRootless, ADelegatedCgroupEnforcesThem) {
    SKIP_UNLESS_ROOT();
    std::ifstream controllers("/sys/fs/cgroup/cgroup.subtree_control");
    if (std::string line; !std::getline(controllers, line) || !contains(line, "memory") || !contains(line, "pids"))
        GTEST_SKIP() << "needs cgroup v2";
    const Scene scene(Caller::rootless);
    scene.write("policy.json", R"({"limits": {"processes": 4}})");
    Command delegated = scene.command({"cordon", "run", "--policy", "policy.json", "--allow-program", "sleep", "--",
                                       "bash", "-c", "for n in {1..8}; do sleep 60 & done; wait"});
    delegated.arguments = Arguments{"bash", "-ec", R"(
        own=$(mktemp -d -p /sys/fs/cgroup); trap 'rmdir $own/shell $own || exit 1' EXIT
        mkdir $own/shell; echo +memory +pids > $own/cgroup.subtree_control; chown -R $0 $own
        (echo 0 > $own/shell/cgroup.procs; exec "$@"))",
                                    std::to_string(scene.uid())} +
                          delegated.arguments;
    const Finished run = run_command(delegated);
    EXPECT_EQ(run.status, 137) << run.err;
    EXPECT_EQ(scene.run_json()["limits_enforced_by"], "cgroup v2");
    EXPECT_EQ(scene.run_json()["outcome"], "process_limit");
}

}  // namespace
}  // namespace cordon::test
