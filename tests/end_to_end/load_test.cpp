#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

// Of the supervisor, init and the proxy. Only root can count those of the last two.
std::vector<std::ptrdiff_t> open_descriptors(const LiveRun& run) {
    std::vector<std::ptrdiff_t> counts;
    for (const pid_t process : {run.pid(), run.init(), run.proxy()}) {
        std::error_code closed;
        counts.push_back(
            std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process), closed), {}));
    }
    return counts;
}

bool has_ended(const Pipe& pipe) {
    pollfd state{pipe.read.get(), POLLIN};
    return ::poll(&state, 1, 0) > 0;
}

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
        runs.push_back(std::make_unique<LiveRun>(scene, fix_mode + Arguments{"--no-apply"},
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
        // Every process of the run starts with this descriptor, so the pipe ends only if none has kept it.
        Pipe inherited = make_pipe();
        ::fcntl(inherited.write.get(), F_SETFD, 0);
        LiveRun run(scene, {"--mode", index % 2 == 0 ? "review" : "fix"}, "echo x > /tmp/file; echo; read; true");
        inherited.write.reset();
        ASSERT_FALSE(has_ended(inherited));
        const Arguments cgroups = run.cgroups();
        ASSERT_EQ(run.finish().status, 0);
        ASSERT_TRUE(has_ended(inherited));
        ASSERT_EQ(cgroups.empty(), scene.run_json()["limits_enforced_by"] == "rlimits and polling");
        ASSERT_THAT(processes_marked(run.marker()), IsEmpty());
        for (const std::string& cgroup : cgroups) ASSERT_FALSE(std::filesystem::exists(cgroup));
    }
    EXPECT_EQ(scene.shell("ls -A; ls -A ../cordon-*/"), "");
    EXPECT_EQ(read_file("/proc/self/mountinfo", 1 << 20), mounts);
}

// Each count of the disk space that a run uses takes a worker.
TEST_P(Load, ALongRunGathersNoDeadWorkers) {
    LiveRun run(scene, fix_mode, "echo; read; true");
    std::vector<pid_t> children = children_of(run.pid());
    std::set<pid_t> seen(children.begin(), children.end());
    const std::size_t at_first = seen.size();
    ASSERT_TRUE(eventually([&] {
        children = children_of(run.pid());
        seen.insert(children.begin(), children.end());
        return seen.size() >= at_first + 2;
    }));
    EXPECT_LT(children.size(), seen.size());
}

TEST_P(Load, ALongRunGathersNoDescriptors) {
    LiveRun run(scene, fix_mode, R"(
        work() { for n in $(seq $1); do mkdir d; mv d e; rmdir e; curl -s -o /dev/null http://refused$n.example/; done; }
        trap '' USR1; sleep 100 & trap 'work 50; /bin/true done' USR1; work 1; echo; wait; wait)");
    const auto before = open_descriptors(run);
    ::kill(run.pid(), SIGUSR1);
    ASSERT_TRUE(eventually([&] { return scene.records("exec").back()["arguments"].back() == "done"; }));
    EXPECT_TRUE(eventually([&] { return std::ranges::equal(open_descriptors(run), before, std::less_equal()); }));
    EXPECT_EQ(scene.records("request").size(), 51);
}

}  // namespace
}  // namespace cordon::test
