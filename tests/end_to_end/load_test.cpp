#include <filesystem>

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
    for (int index = 0; index < (full_run() ? 1000 : 20); ++index) {
        LiveRun run(scene, {"--mode", index % 2 == 0 ? "review" : "fix"}, "echo x > /tmp/file; echo; read; true");
        const Words cgroups = run.cgroups();
        ASSERT_EQ(run.finish().status, 0);
        ASSERT_THAT(processes_marked(run.marker()), IsEmpty());
        for (const std::string& cgroup : cgroups) ASSERT_FALSE(std::filesystem::exists(cgroup));
    }
    EXPECT_EQ(scene.shell("ls -A; ls -A ../cordon-*/"), "");
    EXPECT_EQ(read_file("/proc/self/mountinfo", 1 << 20), mounts);
}

}  // namespace
}  // namespace cordon::test
