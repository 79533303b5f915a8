// The agent's edits outlive a run that is killed, or whose folder is full.
#include <sched.h>
#include <sys/mount.h>

#include <csignal>

#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Rescues : public Fixing {
protected:
    Rescues() {
        scene.environment["CORDON_WORK_DIR"] = scene.top / "work";
        scene.shell("mkdir ../work");
    }

    void kill_after(const std::string& script) const {
        EXPECT_EQ(fix_while(script, [](pid_t cordon) { return ::kill(cordon, SIGKILL) != 0; }).status, 137);
    }

    [[nodiscard]] std::string left_in_work_area() const { return scene.shell("ls ../work/*"); }
};

TEST_P(Rescues, AfterAKillTheNextCommandSavesThePatchAndSaysWhere) {
    const std::string edits = "mv src lib; rm a.txt; echo fix >> b.txt; rm -r old; mkdir -m 700 old; echo new > old/g";
    start_project("mkdir old; touch old/f; text mine > notes.txt");
    kill_after(edits + "; mv notes.txt /tmp; touch CLAUDE.md; echo report > $CORDON_OUTPUT/r");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));

    EXPECT_THAT(scene.cordon({"runs"}).err, AllOf(HasSubstr(scene.run_folder()), HasSubstr("cordon apply")));
    EXPECT_EQ(scene.cordon({"runs"}).err, "");
    EXPECT_EQ(left_in_work_area(), "");
    EXPECT_THAT(scene.cordon({"diff"}).out,
                AllOf(HasSubstr("# withheld CLAUDE.md"), HasSubstr("# left out notes.txt")));
    EXPECT_EQ(saved("output/r"), "report\n");
    scene.shell("cordon apply; cd ../before; " + edits);
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
}

TEST_P(Rescues, ARunThatChangedNothingIsClearedInSilence) {
    start_project("");
    kill_after("touch a.txt x.o; git status > /dev/null");
    EXPECT_EQ(scene.cordon({"runs"}).err, "");
    EXPECT_EQ(left_in_work_area(), "");
}

TEST_P(Rescues, WhatWasHiddenStaysOutOfThePatch) {
    start_project("echo made-up-secret > src/.env; git config http.extraheader made-up-secret");
    kill_after("mv src lib; mv .git was-git; rm was-git/HEAD");
    scene.cordon({"runs"});
    EXPECT_THAT(saved("changes.patch") + saved("withheld.patch"),
                AllOf(HasSubstr("was-git/config"), Not(HasSubstr("made-up-secret"))));
}

TEST_P(Rescues, ThePatchOfAnAgentThatHeldASecretIsHeld) {
    const std::string script = "echo $MY_API_KEY > a.py; echo edited; sleep 30";
    const Pipe out = make_pipe();
    Background cordon(scene.command({scene.top / "bin/cordon", "run", "--mode", "fix", "--env",
                                     "MY_API_KEY=made-up-4f7e2a9c1b8d6e305f7a", "--", "bash", "-c", script}),
                      {0, out.write.get(), 2});
    read_line(out.read.get());
    ::kill(cordon.pid(), SIGKILL);
    cordon.wait();
    scene.shell("for _ in {1..500}; do cordon runs; test -e ~/.local/state/cordon/latest/changes.patch && break; done");
    EXPECT_THAT(scene.cordon({"apply"}).err, HasSubstr("whether a file would hold a secret"));
    EXPECT_EQ(scene.shell("ls; cordon apply --force; ls"), "a.py\n");
}

TEST_P(Rescues, RepeatingAnInterruptedApplyKeepsItsUndoRecord) {
    start_project("echo mine >> a.txt");
    fix("echo theirs > a.txt");
    // This is what is left if cordon is killed while its worker finishes.
    scene.shell("cd ~/.local/state/cordon; rm index/*/applied; for f in undo/*; do mv $f $f.new; done");
    EXPECT_THAT(scene.cordon({"apply"}).err, HasSubstr("already applied"));
    scene.shell("cordon undo");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
}

TEST_P(Rescues, KilledWhileThePatchIsWrittenItIsWholeOrAbsent) {
    scene.shell("mkdir old; cd old; for n in {1..3000}; do echo file $n > $n; done");
    Background cordon(scene.command({scene.top / "bin/cordon", "run", "--mode", "fix", "--no-apply", "--out", "../run",
                                     "--", "mv", "old", "new"}),
                      {});
    while (!scene.top.has("run/changes.patch.part") && !scene.top.has("run/changes.patch")) ::usleep(1000);
    ::kill(cordon.pid(), SIGKILL);
    cordon.wait();
    EXPECT_FALSE(scene.top.has("run/changes.patch"));
    EXPECT_EQ(scene.shell("cordon apply; ls; ls new | wc -l; ls ../run"),
              "new\n3000\naudit.jsonl\nchanges.patch\noutput\nwithheld.patch\n");
}

TEST_P(Rescues, ACommandThatLooksElsewhereSaysWhereTheEditsAre) {
    kill_after("echo work > f");
    const std::string said = scene.try_shell("CORDON_WORK_DIR=~ cordon runs").err;
    ASSERT_THAT(said, HasSubstr("to make its patch: "));
    scene.shell(said.substr(said.rfind(": ") + 2));
    EXPECT_EQ(scene.shell("export CORDON_WORK_DIR=~; cordon apply; cat f; cordon runs 2>&1 > /dev/null"), "work\n");
}

TEST_P(Rescues, AnotherHomesRunIsLeftForItsOwner) {
    kill_after("echo work > f");
    EXPECT_THAT(scene.try_shell("XDG_STATE_HOME=~/other cordon runs").err, Not(HasSubstr("edits")));
    EXPECT_EQ(scene.shell("cordon apply; cat f"), "work\n");
}

TEST_P(Rescues, IfTheRunFolderIsGoneThePatchGetsANewOne) {
    kill_after("echo work > f");
    EXPECT_EQ(scene.shell("rm -r ~/.local/state/cordon/runs/*; cordon apply; cat f"), "work\n");
}

TEST_P(Rescues, IfTheWorkspaceIsGoneTheFilesAreKeptAsTheyAre) {
    kill_after("echo work > f");
    EXPECT_THAT(scene.try_shell("cd ..; mv workspace moved; cordon runs; mv moved workspace").err, HasSubstr("-kept"));
    EXPECT_EQ(scene.shell("cat ../work/*/*-kept/f"), "work\n");
}

TEST_P(Rescues, WithAFullRunFolderThePatchGoesToTheCallersState) {
    SKIP_UNLESS_ROOT();
    check(::unshare(CLONE_NEWNS), "unshare");
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
    scene.top.shell("mkdir small; mount -t tmpfs -o size=64k,mode=777 none small");
    const Finished run = try_fix("seq 100000 > f", {"--out", "../small/run"});
    EXPECT_FALSE(scene.top.has("small/run/changes.patch"));
    scene.top.shell("umount small");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, AllOf(HasSubstr("No space left"), HasSubstr("/state/cordon/runs/")));
    EXPECT_THAT(scene.cordon({"runs"}).err, HasSubstr("/state/cordon/runs/"));
    EXPECT_EQ(scene.shell("cordon apply; wc -l < f"), "100000\n");
}

TEST_P(Rescues, WithAFullStateFolderTheEditsWaitForSpace) {
    SKIP_UNLESS_ROOT();
    check(::unshare(CLONE_NEWNS), "unshare");
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
    scene.top.shell("mkdir small; mount -t tmpfs -o size=64k,mode=777 none small");
    scene.environment["XDG_STATE_HOME"] = scene.top / "small";
    const Finished run = try_fix("seq 100000 > f");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("the next cordon command"));
    EXPECT_THAT(scene.cordon({"runs"}).err, AllOf(HasSubstr("free some space"), HasSubstr(scene.top / "work")));
    scene.top.shell("mount -o remount,size=4m small");
    EXPECT_EQ(scene.try_shell("cordon apply; wc -l < f").out, "100000\n");
    scene.top.shell("umount small");
}

FOR_EACH_CALLER(Rescues);

TEST_P(Rescues, ABlankGetsItsSecretBackThoughTheNextCommandDoesNotKnowIt) {
    const std::string secret = scene.environment["DEPLOY_TOKEN"] = "made-up-0123456789abcdef";
    start_project(R"(printf 'a=1\ntoken=%s\n' $DEPLOY_TOKEN > settings)");
    kill_after("sed -i s/a=1/a=22/ settings");
    scene.environment.erase("DEPLOY_TOKEN");
    EXPECT_EQ(scene.shell("cordon runs > /dev/null; cordon apply; cat settings"), "a=22\ntoken=" + secret + "\n");
}

}  // namespace
}  // namespace cordon::test
