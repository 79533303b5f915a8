// SIGKILL for any of cordon's processes, at a random moment of each command that can change the checkout.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

using std::chrono::steady_clock;

const std::string untouched = "40 before";
const std::string edited = "41 after";

class Kills : public AsEachCaller {
protected:
    Kills() {
        scene.environment["CORDON_WORK_DIR"] = scene.top.path();
        scene.shell("git init -q; echo deps > .git/info/exclude; echo lock >> .git/info/exclude");
    }

    // A run that edits every file, with a set-up that is cached and a check.
    [[nodiscard]] Arguments phases(const Arguments& options, const std::string& script) const {
        const std::string policy = scene.write(scene.top / "policy.json", R"({"mode": "fix",
            "setup": {"run": "mkdir deps; seq 30 | sed s,^,deps/, | xargs touch", "key": ["lock"]},
            "check": "test -e deps/30"})");
        return Arguments{"run", "--policy", policy} + options + Arguments{"--", "bash", "-c", script, marker};
    }

    // Kills `command` many times, each after `prepare`. `after` is told whether the checkout was left as it had been.
    void kill_often(const Arguments& command, const std::function<void()>& prepare,
                    const std::function<void(bool)>& after) {
        std::mt19937 random(20260101);
        steady_clock::duration length{};
        std::map<bool, int> outcomes;
        for (int round = 0; round < (full_run() ? 100 : 10); ++round) {
            SCOPED_TRACE(round);
            scene.shell(fmt::format(
                "rm -rf new; mkdir -p d{{1..40}}; for d in d*/; do echo before > $d/file; done; echo {} > lock",
                round));
            prepare();
            const std::string at_first = state();
            const auto start = steady_clock::now();
            Background first(scene.command(Arguments{scene.top / "bin/cordon"} + command),
                             {nothing_.get(), nothing_.get(), nothing_.get()});
            // The first round is the control, and gives the length. The second kills at the very start.
            if (round > 0) {
                if (round > 1) std::this_thread::sleep_for(length * (random() % 1000) / 1000);
                // Frozen, the first process cannot reap a child, so each id below is still that child's.
                ::kill(first.pid(), SIGSTOP);
                std::vector<pid_t> victims = round > 1 ? children_of(first.pid()) : std::vector<pid_t>();
                victims.push_back(first.pid());
                ::kill(victims[random() % victims.size()], SIGKILL);
                ::kill(first.pid(), SIGCONT);
            }
            const int status = first.wait();
            if (round == 0) length = steady_clock::now() - start;

            ASSERT_TRUE(eventually([&] { return processes_marked(marker).empty(); }));
            // A process that has lost its command line may still hold the work folder's lock for a moment.
            ASSERT_TRUE(eventually([&] { return scene.cordon({"runs"}), leftovers().empty(); })) << leftovers();
            const Finished shown = scene.cordon({"audit", "show"});
            EXPECT_TRUE(shown.status == 0 ||
                        scene.shell("cat ~/.local/state/cordon/latest/audit.jsonl || true").empty())
                << shown.err;
            const std::string left = state();
            ASSERT_THAT(left, testing::AnyOf(untouched, edited));
            EXPECT_TRUE(status != 0 || left != at_first) << "it claimed success";
            ++outcomes[left == at_first];
            after(left == at_first);
        }
        EXPECT_EQ(outcomes.size(), 2);
    }

    [[nodiscard]] std::string state() const {
        return std::string(trim(scene.shell("find * -type f ! -name lock -exec cat {} + | sort | uniq -c")));
    }

    void succeed(const Arguments& command) const {
        const Finished run = scene.cordon(command);
        EXPECT_EQ(run.status, 0) << run.err;
    }

    const std::string marker = scene.top / "marker";
    const std::string edit = "for f in d*/file; do echo after > $f; done; mkdir new; echo after > new/file";
    std::string earlier;

private:
    // What a run keeps on purpose, when its patch worker is killed, is no leftover.
    [[nodiscard]] std::string leftovers() const {
        return scene.shell("find .. -mindepth 2 -maxdepth 2 -path '../cordon-*' ! -name '*-kept'");
    }

    const Fd nothing_ = open_file("/dev/null", O_RDWR);
};
FOR_EACH_CALLER(Kills);

TEST_P(Kills, InAPlainRunTheCheckoutStaysWholeAndNothingIsLeft) {
    kill_often({"run", "--mode", "fix", "--", "bash", "-c", edit, marker}, [] {}, [](bool) {});
}

TEST_P(Kills, InAnyPhaseTheNextRunGetsAWholeSetUp) {
    kill_often(
        phases({}, edit), [] {}, [&](bool) { EXPECT_EQ(scene.cordon(phases({}, "ls deps | wc -l")).out, "30\n"); });
}

TEST_P(Kills, WhileCarryingOnTheEarlierRunsEditsAreKept) {
    const auto first_run = [&] {
        succeed(phases({"--no-apply"}, edit));
        earlier = scene.run_folder();
    };
    kill_often(phases({"--continue"}, "true"), first_run, [&](bool unchanged) {
        if (unchanged) succeed(phases({"--from", earlier}, "true"));
        EXPECT_EQ(state(), edited);
    });
}

TEST_P(Kills, AnApplyCanBeRepeatedAndThenUndone) {
    kill_often(
        {"apply"}, [&] { succeed(phases({"--no-apply"}, edit)); },
        [&](bool unchanged) {
            if (unchanged) succeed({"apply"});
            EXPECT_EQ(state(), edited);
            succeed({"undo"});
            EXPECT_EQ(state(), untouched);
        });
}

TEST_P(Kills, AnUndoCanBeRepeated) {
    kill_often(
        {"undo"}, [&] { succeed(phases({}, edit)); },
        [&](bool unchanged) {
            if (unchanged) succeed({"undo"});
            EXPECT_EQ(state(), untouched);
        });
}

}  // namespace
}  // namespace cordon::test
