#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Lifetime : public AsEachCaller {
protected:
    Lifetime() { scene.environment["CORDON_WORK_DIR"] = scene.top.path(); }

    // This git holds the run at the making of its patch, for at most two minutes.
    void hold_up_git() const {
        scene.write(scene.top / "bin/git", fmt::format(R"(#!/bin/sh
for try in $(seq 12000); do [ -e {0}/go ] && break; sleep 0.01; done; exec /usr/bin/git "$@")",
                                                       scene.top.path()));
        scene.shell("chmod +x ../bin/git");
    }
    [[nodiscard]] bool git_is_held() const { return !processes_marked(scene.top / "bin/git").empty(); }
    void let_git_go() const { scene.top.write("go", ""); }

    // The background process leaves the session and ignores what it can, and still ends by itself.
    const std::string stubborn = R"(setsid bash -c 'trap "" INT TERM HUP; sleep 100; true' $0 >/dev/null 2>&1 & )";
};
FOR_EACH_CALLER(Lifetime);

TEST_P(Lifetime, TheExitStatusIsTheCommandsOwn) {
    EXPECT_EQ(scene.run({}, "exit 130").status, 130);
    EXPECT_EQ(scene.run_json()["outcome"], "failed");
    EXPECT_EQ(scene.run({}, "kill -KILL $$").status, 137);
    EXPECT_EQ(scene.run_json()["outcome"], "signal");
}

TEST_P(Lifetime, StreamsPassByteForByteAndQuietAddsNothing) {
    std::string bytes;
    for (int index = 0; index < 3'000'000; ++index) bytes += static_cast<char>(index * 7 % 251);
    const Finished run = scene.cordon({"run", "--quiet", "--", "tee", "/dev/stderr"}, bytes);
    EXPECT_TRUE(run.out == bytes);
    EXPECT_TRUE(run.err == bytes);
}

TEST_P(Lifetime, AReaderThatLeavesBreaksTheAgentsPipe) {
    EXPECT_EQ(scene.shell("{ cordon run -- yes || echo $? > ../status; } | head -1; cat ../status"), "y\n141\n");
}

TEST_P(Lifetime, ItDoesNotWaitForChildrenThatItInherited) {
    EXPECT_EQ(scene.shell("git init -q; timeout 60 bash -c 'exec cordon run -- echo ran > >(cat)'"), "ran\n");
}

TEST_P(Lifetime, OutputThatCannotBeWrittenFailsTheRun) {
    EXPECT_EQ(scene.try_shell("cordon run -- echo lost > /dev/full").status, 125);
}

TEST_P(Lifetime, TheTimeLimitHoldsAgainstAnAgentThatIgnoresSignalsAndAReaderThatStalls) {
    const Finished run = scene.try_shell(
        "mkfifo ../stalled; cordon run --timeout 0.5s -- bash -c 'trap \"\" TERM; while ((SECONDS < 100)); do echo x; "
        "done' 1<> ../stalled");
    EXPECT_EQ(run.status, 124);
    EXPECT_THAT(run.err, HasSubstr("--timeout"));
    EXPECT_EQ(scene.run_json()["outcome"], "timeout");
}

TEST_P(Lifetime, TheTimeLimitHoldsWhenCordonItselfIsStopped) {
    LiveRun run(scene, {"--timeout", "2s"}, "echo; read -t 100");
    for (const pid_t process : {run.proxy(), run.init(), run.pid()}) ::kill(process, SIGSTOP);
    EXPECT_TRUE(eventually([&] { return scene.top.has("home/.local/state/cordon/latest/run.json"); }));
    EXPECT_EQ(run.finish().status, 124);
}

TEST_P(Lifetime, NothingOutlivesTheCommand) {
    LiveRun run(scene, fix_mode, stubborn + "echo; read; true");
    EXPECT_TRUE(eventually([&] { return processes_marked(run.marker()).size() >= 5; }));
    EXPECT_EQ(run.finish().status, 0);
    EXPECT_THAT(processes_marked(run.marker()), IsEmpty());
}

TEST_P(Lifetime, ASignalReachesTheAgentAndItsEditsAreSavedButNotApplied) {
    LiveRun run(scene, fix_mode, "echo edit > file; trap 'echo caught; exit 0' INT; echo; sleep 100");
    ASSERT_TRUE(eventually([&] { return scene.records("exec").size() == 2; }));
    ::kill(run.pid(), SIGINT);
    const Finished ended = run.finish();
    EXPECT_EQ(ended.out, "caught\n");
    EXPECT_EQ(ended.status, 130);
    EXPECT_EQ(scene.run_json()["outcome"], "cancelled");
    EXPECT_EQ(scene.shell("ls; cordon apply; cat file"), "edit\n");
}

TEST_P(Lifetime, ASignalWhileThePatchIsMadeStillKeepsItFromBeingApplied) {
    hold_up_git();
    LiveRun run(scene, fix_mode, "echo edit > file; echo");
    ASSERT_TRUE(eventually([&] { return git_is_held(); }));
    ::kill(run.pid(), SIGTERM);
    let_git_go();
    EXPECT_EQ(run.finish().status, 143);
    EXPECT_EQ(scene.shell("ls; cordon apply; cat file"), "edit\n");
}

// The Actions runner sends SIGINT, SIGTERM and SIGKILL, each if the step is still there.
TEST_P(Lifetime, TheRunnersSecondSignalLeavesASavedPatchAndItsThirdLeavesNothing) {
    hold_up_git();
    for (const bool killed : {true, false}) {
        LiveRun run(scene, fix_mode, stubborn + "echo edit > file; trap '' INT TERM; echo; sleep 100; true");
        ::kill(run.pid(), SIGINT);
        ASSERT_TRUE(eventually([&] { return git_is_held(); }));
        ::kill(run.pid(), SIGTERM);
        killed ? void(::kill(run.pid(), SIGKILL)) : let_git_go();
        EXPECT_EQ(run.finish().status, killed ? 137 : 130);
        EXPECT_TRUE(eventually([&] { return processes_marked(run.marker()).empty() && !git_is_held(); }));
        // This command saves the killed run's edits, for which it needs git too.
        let_git_go();
        EXPECT_EQ(scene.cordon({"audit", "show"}).status, 0);
        std::filesystem::remove(scene.top / "go");
        EXPECT_EQ(scene.shell("ls -A"), "");
    }
    EXPECT_EQ(scene.shell("cordon apply; cat file; ls ../cordon-*/"), "edit\n");
}

TEST_P(Lifetime, AWorkerThatIsKilledLeavesNoGit) {
    hold_up_git();
    LiveRun run(scene, fix_mode, "echo edit > file; echo");
    ASSERT_TRUE(eventually([&] { return git_is_held(); }));
    for (const pid_t child : children_of(run.pid())) {
        if (!children_of(child).empty()) ::kill(child, SIGKILL);
    }
    EXPECT_EQ(run.finish().status, 125);
    EXPECT_TRUE(eventually([&] { return !git_is_held(); }));
}

TEST_P(Lifetime, IfNoPatchCanBeMadeTheWorkIsKept) {
    scene.shell("ln -s /usr/bin/false ../bin/git");
    const Finished run = scene.run(fix_mode, "echo edit > file; echo report > $CORDON_OUTPUT/report");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("the next cordon command"));
    EXPECT_THAT(scene.cordon({"runs"}).err, HasSubstr("-kept"));
    EXPECT_EQ(scene.shell("stat -c %a . ../cordon-*/*-kept"), "755\n700\n");
    EXPECT_EQ(scene.shell("cordon run -- true; cat ../cordon-*/*-kept/file ~/.local/state/cordon/runs/*/output/report"),
              "edit\nreport\n");
}

TEST_P(Lifetime, CancellingEndsAnAgentThatIgnoresIt) {
    LiveRun run(scene, fix_mode, stubborn + "trap '' INT TERM; echo; sleep 100");
    ::kill(run.pid(), SIGINT);
    EXPECT_EQ(run.finish().status, 130);
    EXPECT_THAT(processes_marked(run.marker()), IsEmpty());
    EXPECT_EQ(scene.records().back()["event"], "end");
}

TEST_P(Lifetime, KillingCordonEndsEverythingAndTheNextCommandClearsUp) {
    LiveRun run(scene, fix_mode, stubborn + "echo edit > file; mkdir -p a/b; chmod 0 a; echo; sleep 100");
    const Arguments cgroups = run.cgroups();
    ::kill(run.pid(), SIGKILL);
    run.finish();
    EXPECT_TRUE(eventually([&] { return processes_marked(run.marker()).empty(); }));
    EXPECT_EQ(scene.shell("ls -A; ls ../cordon-*/ | wc -l"), "1\n");
    EXPECT_THAT(scene.cordon({"audit", "show"}).out, HasSubstr("ncomplete"));
    EXPECT_EQ(scene.shell("ls ../cordon-*/"), "");
    for (const std::string& cgroup : cgroups) EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(cgroup); }));
}

TEST_P(Lifetime, ALiveRunIsNotClearedByAnother) {
    LiveRun run(scene, fix_mode, "echo edit > file; echo; read; true");
    EXPECT_EQ(scene.run({}, "ls").out, "");
    EXPECT_EQ(run.finish().status, 0);
    EXPECT_EQ(scene.shell("cat file"), "edit\n");
}

TEST_P(Lifetime, TheRunStopsIfTheProxyOrInitDies) {
    for (const bool proxy : {true, false}) {
        LiveRun run(scene, fix_mode, "echo edit > file; echo; sleep 100; true");
        ::kill(proxy ? run.proxy() : run.init(), SIGKILL);
        const Finished ended = run.finish();
        EXPECT_EQ(ended.status, 125);
        EXPECT_THAT(ended.err, HasSubstr(proxy ? "the proxy died" : "init was killed"));
        EXPECT_EQ(scene.cordon({"audit", "verify"}).status, 0);
        EXPECT_THAT(scene.shell("ls; cat " + scene.run_folder() + "/changes.patch"), testing::StartsWith("diff --git"));
    }
}

TEST_P(Lifetime, AProxyThatIsSlowToEndFailsOnlyACancelledRun) {
    SKIP_UNLESS_ROOT();
    for (const bool cancelled : {true, false}) {
        LiveRun run(scene, fix_mode, "echo edit > file; trap 'exit 0' USR1; echo; read -t 100");
        const pid_t proxy = run.proxy();
        // cordon would wake one that a signal had stopped.
        ASSERT_EQ(::ptrace(PTRACE_ATTACH, proxy, 0, 0), 0);
        ::waitpid(proxy, nullptr, __WALL);
        ::kill(run.pid(), cancelled ? SIGINT : SIGUSR1);
        if (cancelled) {
            ::waitpid(proxy, nullptr, __WALL);
        } else {
            ::sleep(3);
            ::ptrace(PTRACE_DETACH, proxy, 0, 0);
        }
        const Finished ended = run.finish();
        EXPECT_EQ(contains(ended.err, "did not finish its records"), cancelled) << ended.err;
        EXPECT_EQ(scene.shell("ls"), cancelled ? "" : "file\n");
    }
}

TEST_P(Lifetime, FailOnDenyTurnsARefusalInto123) {
    EXPECT_EQ(scene.run({"--fail-on-deny"}, "cat /dev/null; true").status, 0);
    EXPECT_EQ(scene.run({"--fail-on-deny"}, "uname; true").status, 123);
    EXPECT_EQ(scene.run({}, "uname; true").status, 0);
}

}  // namespace
}  // namespace cordon::test
