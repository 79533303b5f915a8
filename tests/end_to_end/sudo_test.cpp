#include "tests/support/sudo.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/end_to_end/screen.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

class Sudo : public testing::Test {
protected:
    void SetUp() override {
        SKIP_UNLESS_ROOT();
        sudoer.emplace(scene);
        scene.shell("chmod 750 .. ~");
    }

    Scene scene{Caller::rootless};
    std::optional<Sudoer> sudoer;
};

TEST_F(Sudo, TheRunKeepsTheCallersSettingsAndAllThatItWritesIsTheCallers) {
    const ScriptedGitHub github(R"({"/repos/example/shop": {}})"_json);
    scene.environment.insert({{"GH_TOKEN", made_up_github_token},
                              {"GITHUB_API_URL", github.url()},
                              {"GITHUB_REPOSITORY", "example/shop"},
                              {"NOTE", "kept"}});
    scene.shell("echo one > file; chmod 600 file");
    const std::string script = R"(
        cat >> file; mkdir new; echo x | tee new/file > $CORDON_OUTPUT/report
        curl -s $GITHUB_API_URL/repos/example/shop
        echo $NOTE $HOME $(command -v cordon) $((UID > 60000)))";
    const Finished run =
        scene.cordon({"run", "--sudo", "--mode", "fix", "--env", "NOTE", "--", "bash", "-c", script}, "two\n");
    EXPECT_EQ(run.out, "{}kept " + scene.home() + " " + scene.top / "bin/cordon" + " 1\n") << run.err;
    EXPECT_EQ(github.requests().at(0)["headers"]["authorization"], "Bearer " + made_up_github_token);
    EXPECT_EQ(scene.shell("cat file ~/.local/state/cordon/latest/output/report; stat -c %a file; find .. ! -user "
                          "runner ! -name cordon -o -type d ! -user runner; rm -r ~/.local"),
              "one\ntwo\nx\n600\n");
    EXPECT_EQ(scene.run({"--sudo"}, "exit 9").status, 9);
}

TEST_F(Sudo, PlainSudoAlsoLeavesTheCallerItsFiles) {
    EXPECT_EQ(scene.shell("sudo $(command -v cordon) run --mode fix -- touch file; stat -c %U file "
                          "~/.local/state/cordon/latest/run.json"),
              "runner\nrunner\n");
}

TEST_F(Sudo, ThePatchIsAppliedWithTheOwnersGroups) {
    scene.shell("mkdir shared");
    for (const gid_t group : {4243U, 4242U}) {
        ASSERT_EQ(::chown((scene.workspace() + "/shared").c_str(), 0, group), 0);
        std::filesystem::permissions(scene.workspace() + "/shared", std::filesystem::perms(0775));
        const Finished run = scene.run({"--sudo", "--mode", "fix"}, "mv shared old; mkdir shared; echo x > shared/new");
        EXPECT_EQ(run.status, group == 4242 ? 0 : 125) << run.err;
    }
    EXPECT_EQ(scene.shell("cat shared/new"), "x\n");
}

TEST_F(Sudo, TheCallerCanUndoWithoutIt) {
    EXPECT_EQ(
        scene.shell("echo a > f; cordon run --sudo --mode fix -- rm f; cordon undo; cat f; find ~ ! -user runner"),
        "a\n");
}

TEST_F(Sudo, WorkThatCouldNotBecomeAPatchIsTheCallers) {
    scene.environment["CORDON_WORK_DIR"] = scene.top.path();
    scene.shell("ln -s /usr/bin/false ../bin/git; echo host > ../outside");
    ASSERT_EQ(::chown((scene.top / "outside").c_str(), 0, 0), 0);
    scene.run({"--sudo", "--mode", "fix"},
              "mkdir -m 700 d; echo edit > d/file; chmod 4700 d/file; ln -s ${PWD%/*}/outside link");
    EXPECT_THAT(scene.cordon({"runs"}).err, HasSubstr("to make its patch: sudo "));
    const Finished run = scene.run({"--sudo"}, "true");
    const auto from = run.err.find(scene.top / "cordon-0/");
    ASSERT_NE(from, std::string::npos) << run.err;
    const std::string kept = run.err.substr(from, run.err.find('\n', from) - from);
    EXPECT_EQ(scene.shell("cd " + kept + "; cat d/file; stat -c '%U %a' . d/file; stat -Lc %U link"),
              "edit\nrunner 700\nrunner 700\nroot\n");
}

TEST_F(Sudo, NoTokenIsOnACommandLineAndTheRunEndsIfTheCallerDies) {
    scene.environment["GH_TOKEN"] = made_up_github_token;
    LiveRun run(scene, {"--sudo", "--allow-program", "sleep"}, "echo; sleep 100; true");
    const auto processes = processes_marked(run.marker());
    EXPECT_GE(processes.size(), 5);
    for (const pid_t process : processes) {
        EXPECT_THAT(read_file(fmt::format("/proc/{}/cmdline", process), 1 << 20), Not(HasSubstr(made_up_github_token)));
    }
    ::kill(run.pid(), SIGKILL);
    run.finish();
    EXPECT_TRUE(eventually([&] { return processes_marked(run.marker()).empty(); }));
    EXPECT_EQ(scene.run_json()["outcome"], "cancelled");
}

TEST_F(Sudo, RootExpiresOnlyWhatTheCallerCouldDelete) {
    scene.top.shell("mkdir -m 755 roots; touch -d 2001-01-01 roots/old");
    scene.shell(R"(mkdir -p ~/.local/state/cordon/private; cd ~/.local/state/cordon; touch -d 2001-01-01 private/old
        ln -s "$OLDPWD/../roots" kept)");
    EXPECT_EQ(scene.run({"--sudo", "--mode", "fix"}, "touch new").status, 0);
    EXPECT_TRUE(scene.top.has("roots/old"));
    EXPECT_FALSE(scene.top.has("home/.local/state/cordon/private/old"));
}

TEST_F(Sudo, RootLoadsNoLibraryFromTheCallersPath) {
    scene.shell("mkdir ../libraries; cp $(ldd ../bin/cordon | grep -o '/[^ ]*/libz.so[^ ]*') ../libraries");
    scene.environment["LD_LIBRARY_PATH"] = scene.top / "libraries";
    LiveRun run(scene, {"--sudo", "--allow-program", "sleep"}, "echo; sleep 100; true");
    for (const pid_t process : processes_marked(run.marker())) {
        const bool uses_it = contains(read_file(fmt::format("/proc/{}/maps", process), 1 << 20), "/libraries/libz");
        EXPECT_EQ(uses_it, process == run.pid());
    }
}

TEST_F(Sudo, ASignalToTheCallerReachesTheAgent) {
    LiveRun run(scene, {"--sudo", "--allow-program", "sleep"}, "trap 'exit 5' TERM; echo; sleep 100 & wait");
    ::kill(run.pid(), SIGTERM);
    EXPECT_EQ(run.finish().status, 5);
}

TEST_F(Sudo, TheTerminalWorksThroughIt) {
    Screen screen(scene);
    screen.type("cordon run --sudo -- bash -c 'test -t 0 && echo $((6*7)); read line; echo got-$line'\n");
    screen.wait_for("42");
    screen.type("\x1a");
    screen.wait_for("Stopped");
    screen.type("fg\n");
    screen.wait_for("got-$line");
    screen.type("keys\n");
    screen.wait_for("got-keys");
    screen.wait_for("ok (exit 0)");
}

TEST_F(Sudo, APasswordPromptIsAClearError) {
    const Sudoer needs_password(scene, false);
    const Finished run = scene.run({"--sudo"}, "echo ran");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("without a password"));
}

}  // namespace
}  // namespace cordon::test
