#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

class GitInside : public Fixing {};

TEST_P(GitInside, StatusDiffCommitRebaseAndBundleWork) {
    commit("echo a > f");
    scene.shell(R"(git checkout -qb side; echo s > side; git add -A; git commit -qm side; git checkout -q main
        git config http.extraheader secret)");
    const std::string history = scene.shell("git log --all --format=%H");
    const Finished run = fix(R"sh(echo b > f; git status --short; git diff --numstat
        git commit -qam fix; git rebase -q side; echo c >> f; git stash -q; git gc -q; git fsck 2>&1 | grep -v dangling || true
        git bundle create -q "$CORDON_OUTPUT/fix.bundle" main)sh");
    EXPECT_EQ(run.out, " M f\n1\t1\tf\n");
    // What was committed comes back as edits; the commits themselves only in the bundle.
    EXPECT_EQ(scene.shell("git status --short"), " M f\n?? side\n");
    EXPECT_EQ(scene.shell("git log --all --format=%H"), history);
    EXPECT_EQ(
        scene.shell("git fetch -q " + scene.run_folder() + "/output/fix.bundle main; git log --format=%s FETCH_HEAD"),
        "fix\nside\nstart\n");
}

TEST_P(GitInside, NoFileIsHashedAgainAndNoEditIsMissed) {
    commit("echo a > a; echo b > b; touch -d yesterday a b");
    EXPECT_EQ(fix("git diff-files --name-only").out, "");
    EXPECT_EQ(fix("mv a c; mv b a; mv c b; git status --short").out, " M a\n M b\n");
}

TEST_P(GitInside, AHiddenTrackedFileIsNotTakenForDeleted) {
    commit("mkdir keys; echo k > keys/k; echo a > f");
    const std::string policy = scene.write(scene.top / "policy.json", R"({"files": {"hide": ["keys/"]}})");
    const Finished run =
        fix("test ! -e keys; echo b > f; git commit -qam fix; git show --format= --name-only", {"--policy", policy});
    EXPECT_EQ(run.out, "f\n");
    EXPECT_EQ(scene.shell("git status --short"), " M f\n");
}

TEST_P(GitInside, ALinkedWorktreeAndASubmoduleWork) {
    commit("echo a > f");
    scene.shell(
        R"(git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib
        git worktree add -q ../linked; git config http.extraheader secret; git -C lib config http.extraheader secret)");
    for (const std::string folder : {"../linked", "lib"}) {
        const Finished run =
            fix("echo b > f; git commit -qam fix; git log -1 --format=%s; ! git config http.extraheader",
                {"--workspace", folder});
        EXPECT_EQ(run.out, "fix\n");
        EXPECT_EQ(scene.shell("git -C " + folder + " status --short"), " M f\n");
    }
    EXPECT_EQ(fix("echo c > lib/f; git submodule foreach -q git status --short").out, " M f\n");
    EXPECT_EQ(scene.shell("cat lib/f"), "c\n");
}

FOR_EACH_CALLER(GitInside);

}  // namespace
}  // namespace cordon::test
