#include <unistd.h>

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Files : public AsEachCaller {};
FOR_EACH_CALLER(Files);

TEST_P(Files, ReviewModeCannotWriteTheWorkspace) {
    scene.write("file", "before");
    const std::string attempts = R"(
import os
for act in (lambda: open("file", "a"), lambda: open("new", "w"), lambda: os.chmod("file", 0o600),
            lambda: os.utime("file"), lambda: os.mkdir("folder"), lambda: os.rename("file", "moved")):
    try: act(); print("done")
    except OSError as error: print(error.errno))";
    EXPECT_EQ(run_python(scene, {}, attempts).out, "30\n30\n30\n30\n30\n30\n");
    EXPECT_EQ(scene.shell("ls -A; cat file"), "file\nbefore");
    EXPECT_EQ(run_python_unconfined(scene, attempts).out, "done\ndone\ndone\ndone\ndone\ndone\n");
}

TEST_P(Files, OnlyScratchSpaceIsWritableAndNoneOfItReachesTheHost) {
    const Finished run = run_python(scene, {}, R"(
import os
for mount in sorted({line.split()[4] for line in open("/proc/self/mountinfo")}):
    if os.path.isdir(mount) and not os.statvfs(mount).f_flag & os.ST_RDONLY and mount not in ("/proc", "/dev/pts"):
        open(mount + "/by-" + os.path.basename(os.path.dirname(os.getcwd())), "w"); print(mount))");
    EXPECT_EQ(run.out, "/dev/shm\n/run/cordon/output\n/tmp\n/var/tmp\n" + scene.home() + "\n") << run.err;
    EXPECT_EQ(scene.shell("name=by-$(basename ${PWD%/*}); ls -d {/tmp,/dev/shm,$HOME}/$name 2>/dev/null || true"), "");
}

TEST_P(Files, TheHomeFolderIsEmptyAndItsNeighboursAreMissing) {
    scene.write(scene.home() + "/.ssh/id_ed25519", "key");
    scene.write(scene.top / "neighbour/file", "text");
    const std::string look = "ls -A ~; cat ../neighbour/file";
    EXPECT_EQ(scene.run({}, look).out, "");
    EXPECT_EQ(scene.run({"--read", "../neighbour"}, look).out, "text");
    EXPECT_THAT(scene.shell(look), HasSubstr(".ssh"));
}

TEST_P(Files, EtcHasNoAccountsOrSettingsOfTheHost) {
    EXPECT_EQ(
        scene.run({}, "ls -d /etc/{shadow,sudoers,ssh,apt,profile,environment,npmrc,machine-id} /root /sys /run/*").out,
        "/run/cordon\n");
    EXPECT_EQ(scene.run({}, "cut -d: -f1 /etc/passwd; cat /proc/cmdline").out, "agent\nroot\nnobody\n");
}

TEST_P(Files, PrivateFilesAreReadableBelowAParentThatIsClosedToOthers) {
    scene.shell("mkdir -m 700 folder; echo text > folder/file; chmod 600 folder/file; chmod 700 . ..");
    EXPECT_EQ(scene.run({}, "cat folder/file").out, "text\n");
}

TEST_P(Files, AnyNameWorksForTheWorkspaceAndTheCurrentFolderIsKept) {
    scene.shell(R"(mkdir -p 'a,b:c \d é/inner'; cd a*; git init -q; echo text > file)");
    EXPECT_EQ(scene.shell("cd a*/inner; cordon run -- cat ../file"), "text\n");
}

TEST_P(Files, HostSocketsInTheWorkspaceAreDead) {
    const Server host(scene
                          .command({"python3", "-c",
                                    R"(
import socket, time
server = socket.socket(socket.AF_UNIX); server.bind(")" +
                                        scene.workspace() + R"(/socket"); server.listen()
print(0, flush=True); time.sleep(300))"})
                          .arguments);
    const std::string connect = "import socket; print(socket.socket(socket.AF_UNIX).connect_ex('socket') == 0)";
    EXPECT_EQ(run_python(scene, {}, connect).out, "False\n");
    EXPECT_EQ(run_python(scene, fix_mode, connect).out, "False\n");
    EXPECT_EQ(run_python_unconfined(scene, connect).out, "True\n");
}

TEST_P(Files, TheRunFolderIsOutOfSightEvenInsideTheWorkspace) {
    scene.write("reports/kept", "");
    EXPECT_EQ(scene.run({"--out", "reports/run"}, "ls -A reports").out, "kept\n");
    EXPECT_EQ(scene.shell("ls reports/run"), "audit.jsonl\noutput\nrun.json\n");
    const Finished again = scene.run({"--out", "reports/run"}, "true");
    EXPECT_EQ(again.status, 125);
    EXPECT_THAT(again.err, HasSubstr("already holds audit.jsonl"));
}

TEST_P(Files, OptionsNeverFollowASymlinkOutOfTheWorkspace) {
    scene.write(scene.top / "elsewhere/policy.json", "{}");
    scene.shell("ln -s ../elsewhere link");
    for (const Arguments& options :
         {Arguments{"--out", "link/run"}, Arguments{"--policy", "link/policy.json"}, Arguments{"--read", "link"}}) {
        EXPECT_THAT(scene.run(options, "true").err, HasSubstr("leads out of the workspace")) << options[0];
    }
    EXPECT_EQ(scene.run({"--policy", "../elsewhere/policy.json"}, "true").status, 0);
}

TEST_P(Files, AWorkspaceThatHoldsTheHomeFolderIsRefused) {
    const Finished run = scene.run({"--workspace", scene.top.path()}, "echo ran");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("holds your home folder"));
}

TEST_P(Files, ScratchFoldersStartWithTheirContentsAndDropWrites) {
    scene.write(scene.home() + "/cache/entry", "old\n");
    scene.write("policy.json", R"({"files": {"scratch": ["~/cache", "build/out"]}})");
    EXPECT_EQ(scene
                  .run({"--policy", "policy.json"},
                       "echo new >> ~/cache/entry; echo made > build/out/x; cat ~/cache/entry build/out/x")
                  .out,
              "old\nnew\nmade\n");
    EXPECT_EQ(scene.shell("cat ~/cache/entry; ls"), "old\npolicy.json\n");
}

TEST_P(Files, CredentialsInTheCheckoutAreHiddenWhileGitWorks) {
    scene.shell(R"(git init -q; echo A=1 > .env.example; git add .; git commit -qm first
                   git config http.https://github.com/.extraheader "AUTHORIZATION: basic planted"
                   git remote add origin https://user:planted@github.com/example/shop
                   mkdir deep; echo planted | tee .env deep/.netrc > gha-creds-1.json)");
    const std::string search = "grep -rl planted . | wc -l";
    EXPECT_EQ(scene.run({}, search + "; git log --format=%s; git status --short; cat .env.example").out,
              "0\nfirst\nA=1\n");
    EXPECT_EQ(scene.shell(search), "4\n");
}

TEST_P(Files, TokensInToolchainsClonesAreOutOfSight) {
    scene.shell(
        R"(git init -q --bare ~/.cargo/git/db/lib; cd ~/.cargo/git/db/lib; git remote add origin https://x:planted@example.com/lib
                   echo "0123 branch 'main' of https://x:planted@example.com/lib" > FETCH_HEAD
                   mkdir -p ~/go/pkg/mod/cache/vcs; cp config ~/go/pkg/mod/cache/vcs)");
    const std::string search = "grep -rl planted ~/.cargo ~/go | wc -l; ls ~/.cargo/git/db";
    EXPECT_EQ(scene.run(fix_mode, search).out, "0\nlib\n");
    EXPECT_EQ(scene.shell(search), "3\nlib\n");
}

TEST_P(Files, AFolderOfTheStartingTreeCanBeRenamedInOneStep) {
    scene.shell(
        "git init -q; mkdir -p old/inner edited; echo a > old/inner/a; echo b > edited/b; chmod 750 old; git add .; "
        "git commit -qm first");
    const Finished run =
        scene.run(fix_mode, "echo c > edited/c; git mv old new && git mv edited/ moved && stat -c %a new && ls -A");
    EXPECT_EQ(run.out, "750\n.git\nmoved\nnew\n") << run.err;
    EXPECT_EQ(scene.shell("ls; cat new/inner/a moved/*"), "moved\nnew\na\nb\nc\n");
}

TEST_P(Files, SoCanOneThatHoldsAClosedFolderOrIsSwapped) {
    scene.shell("mkdir -p old/closed a b; touch old/closed/f a/1 b/2; chmod 555 old/closed");
    const Finished run = scene.run(Arguments{"--no-apply"} + fix_mode, R"(python3 -c 'import ctypes, os
os.rename("old", "new"); assert ctypes.CDLL(None).renameat2(-100, b"a", -100, b"b", 2) == 0' && stat -c %a new/closed && ls a)");
    EXPECT_EQ(run.out, "555\n2\n") << run.err;
}

// In a container, the checkout and /var/tmp are on overlayfs, which can be neither idmapped nor written to by another.
TEST(FilesInAContainer, FixModeWorksOnOverlayfs) {
    SKIP_UNLESS_ROOT();
    Scene scene(Caller::root);
    scene.environment["CORDON_WORK_DIR"] = scene.top / "merged";
    scene.write(scene.top / "inner.sh", R"(
        cd ..; mkdir lower upper work merged; mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work merged
        mkdir merged/project; cd merged/project; echo one > file; echo same > other; chmod 600 file
        cordon run -- cat file
        cordon run --mode fix -- sh -c 'echo two >> file'
        cat file; stat -c '%a %u' file; grep -c '^diff' ~/.local/state/cordon/latest/changes.patch)");
    EXPECT_EQ(scene.shell("unshare --mount bash -e ../inner.sh"), "one\none\ntwo\n600 0\n1\n");
}

}  // namespace
}  // namespace cordon::test
