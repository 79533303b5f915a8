#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Load : public AsEachCaller {
protected:
    Load() { scene.environment["CORDON_WORK_DIR"] = scene.top.path(); }
};
FOR_EACH_CALLER(Load);

TEST_P(Load, RunsAtOnceSeeNothingOfEachOther) {
    const int count = full_run() ? 100 : 8;
    const std::string script = R"(echo $0 | tee mine /tmp/mine /dev/shm/mine > ~/mine; echo; read
                                  echo $(cat mine /tmp/mine /dev/shm/mine ~/mine | uniq | wc -l) /proc/[0-9]*; cat mine)";
    std::vector<std::unique_ptr<LiveRun>> runs;
    for (int index = 0; index < count; ++index) {
        runs.push_back(std::make_unique<LiveRun>(scene, fix_mode + Words{"--no-apply"},
                                                 fmt::format("BASH_ARGV0=run{}; {}", index, script)));
    }
    for (int index = 0; index < count; ++index) {
        const Finished run = runs[index]->finish();
        EXPECT_THAT(run.out, testing::MatchesRegex(fmt::format("1 /proc/[0-9]+\nrun{}\n", index))) << run.err;
    }
}

TEST_P(Load, RunsInARowLeaveNothingBehind) {
    const std::string mounts = read_file("/proc/self/mountinfo", 1 << 20);
    // A run's cgroup is named after its work folder, which is noted while the run waits.
    const std::string leftovers = scene.shell(fmt::format(R"(
        for ((n = 0; n < {}; n += 2)); do
            cordon run --quiet -- true
            cordon run --quiet --mode fix -- sh -c 'echo x > /tmp/file; echo; cat' "$PWD" < <(until [ -e ../seen ]; do sleep 0.01; done) |
                {{ read; ls ../cordon-*/ | sed s/^/cordon-/ >> ../names; touch ../seen; }}
            rm ../seen
        done
        ls -A . ../cordon-*/ | grep -v :$ | grep . || true
        find /sys/fs/cgroup -name 'cordon-*' 2>/dev/null | grep -Ff ../names || true)",
                                                          full_run() ? 1000 : 20));
    EXPECT_EQ(leftovers, "");
    EXPECT_EQ(read_file("/proc/self/mountinfo", 1 << 20), mounts);
    EXPECT_THAT(processes_marked(scene.workspace()), IsEmpty());
}

}  // namespace
}  // namespace cordon::test
