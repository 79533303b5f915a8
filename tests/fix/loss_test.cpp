// Leaving something out of a patch never turns into a loss, and that caution does not get in the way of everyday work.
#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The user's work that git does not have.
const std::string dirty = "text mine >> a.txt; text notes > notes.txt\n";

class Losses : public Fixing {
protected:
    // The agent also edits b.txt. That comes back, and all else stays as it was.
    void expect_spared(const std::string& start, const std::string& agent, const std::string& named) {
        SCOPED_TRACE(agent);
        start_project(start);
        const Finished run = fix(agent + "\necho fix >> b.txt");
        scene.shell("echo fix >> ../before/b.txt");
        EXPECT_EQ(whole_picture(), whole_picture("../before")) << run.err;
        EXPECT_THAT(run.err, HasSubstr(named));
    }

    void expect_held(const std::string& start, const std::string& agent, const std::string& named) {
        SCOPED_TRACE(agent);
        start_project(start);
        const Finished run = try_fix(agent + "\necho fix >> b.txt");
        EXPECT_EQ(run.status, 125);
        EXPECT_EQ(scene.run_json().at("outcome"), "held");
        EXPECT_THAT(run.err, AllOf(HasSubstr(named), HasSubstr("cordon apply --force")));
        EXPECT_EQ(whole_picture(), whole_picture("../before")) << run.err;
    }

    // As with no sandbox, less what git ignores.
    void expect_as_outside(const std::string& start, const std::string& agent) {
        SCOPED_TRACE(agent);
        start_project(start);
        const Finished run = fix(agent);
        scene.shell("cd ../before; export TMPDIR=$(mktemp -dp ..); " + agent + "\ngit clean -qfdX");
        scene.shell("git clean -qfdX");
        EXPECT_EQ(whole_picture(), whole_picture("../before")) << run.err;
    }
};

TEST_P(Losses, RandomSequencesKeepTheRuleAndCanBeUndone) {
    const std::string program =
        scene.write(scene.top / "sequences.py", read_file(source_path("tests/fix/sequences.py"), 1U << 20));
    const int count = full_run() ? 300 : 24;
    const Finished played = scene.try_shell(fmt::format("python3 -S {} {} {}", program, as_root() ? 0 : count, count));
    EXPECT_EQ(played.status, 0) << played.err;
    EXPECT_THAT(played.out, AllOf(HasSubstr("harmless"), HasSubstr("spared")));
}

TEST_P(Losses, WhatWentIntoGitStays) {
    for (const char* agent : {
             "git stash -qu",
             "git stash -q --all",
             "git stash -qu; git gc -q",
             "git add -A; git stash -q",
             "cat notes.txt >> src/one.c; rm notes.txt; git stash -q",
             "git checkout -qb wip; git add -A; git commit -qm wip; git checkout -q main",
             "git add -A; git commit -qm wip; git reset -q --hard HEAD~",
             "git add -A; git commit -qm wip; git tag kept; git reset -q --hard HEAD~",
             "git stash -qu; git stash branch side; git add -A; git commit -qm wip; git checkout -q main",
         }) {
        expect_spared(dirty, agent, "notes.txt");
    }
    expect_spared("git rm -q a.txt; git mv src/one.c src/first.c; chmod +x src/two.c", "git stash -q", "a stash");
    expect_spared(dirty, "git add notes.txt; rm notes.txt", "index");
    expect_spared("git init -q lib; (cd lib; text lib > f; save; text more >> f)", "git -C lib stash -q", "lib/f");
}

TEST_P(Losses, WhatWentToAPlaceThatDoesNotComeBackStays) {
    for (const char* agent : {
             "mv notes.txt notes.bak",
             "mv notes.txt notes.bak; echo more >> notes.bak",
             "mv notes.txt x.bak; echo all new > x.bak",
             "mv notes.txt one; mv one two.bak",
             "cp notes.txt x.bak; rm notes.txt",
             "cat notes.txt >> all.log; rm notes.txt",
             "sort -r notes.txt > x.bak; rm notes.txt",
             "mkdir tmp; mv notes.txt tmp",
             "mkdir build; mv notes.txt build/x",
             "mv notes.txt /tmp",
             "mv notes.txt ~",
             "cp notes.txt /tmp/x; rm notes.txt",
             "tar czf /tmp/x.tgz notes.txt; rm notes.txt",
             "gzip -c notes.txt > x.bak; rm notes.txt",
             "mv notes.txt .git/",
             "mv notes.txt .env",
             "mv notes.txt CLAUDE.md",
             "mkdir .github; mv notes.txt .github/",
             "git diff > /tmp/mine.patch; git checkout -q a.txt; mv notes.txt /tmp",
             "cp a.txt .git/x; git checkout -q a.txt; mv notes.txt .git",
             "cp a.txt a.bak; git checkout -q a.txt; mv notes.txt notes.bak",
         }) {
        expect_spared(dirty, agent, "notes.txt");
    }
    expect_spared("sed -i 3,9d a.txt; printf '\\0' > src/one.c", "git diff --binary > /tmp/mine; git checkout -q .",
                  "a.txt");
    expect_spared("", "mv src tmp", "src/one.c");
    expect_spared("", "mv a.txt a.bak", "a.txt");
}

TEST_P(Losses, WhereItCannotBeSureThePatchIsHeld) {
    expect_held("head -c 120M /dev/zero | gzip -1 > dump.sql.gz", "gunzip dump.sql.gz", "dump.sql.gz");
    expect_held(dirty, "xz -0c notes.txt > x.bak; rm notes.txt", "notes.txt");
    expect_held(dirty, "base64 notes.txt > notes.bak; rm notes.txt", "notes.txt");
    expect_held(dirty, "mv notes.txt notes.bak; echo fresh > notes.txt", "notes.txt");
    expect_held(R"(echo '{"host": "example.test", "port": 80}' > c.json)",
                "python3 -m json.tool c.json > x.bak; rm c.json", "c.json");
    expect_held("git init -q lib; (cd lib; text lib > f; save)", "mv lib moved", "lib is a submodule or repository");
    expect_held(dirty, "git stash -q; echo other >> a.txt", "a.txt");
    const std::string other_branch =
        "git checkout -qb other; text theirs > theirs.txt; save; git checkout -q main; text m > m; save";
    expect_held(other_branch, "git checkout -q other", "theirs.txt");
    expect_held(other_branch, "git checkout -q --detach HEAD~", "m");
    expect_held(other_branch, "git checkout -qb new other", "theirs.txt");
    expect_held("git checkout -qb ahead; text t > theirs.txt; save; git checkout -q main", "git checkout -q ahead",
                "theirs.txt");
}

TEST_P(Losses, AHeldPatchGoesInOnlyByForce) {
    start_project(dirty);
    const Finished run = fix("mv notes.txt notes.bak; echo fresh > notes.txt; echo x > CLAUDE.md", {"--no-apply"});
    EXPECT_THAT(run.err, AllOf(HasSubstr("is held"), Not(HasSubstr("to apply it: "))));
    EXPECT_THAT(scene.cordon({"apply"}).err, AllOf(HasSubstr("is held"), HasSubstr("--force")));
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
    EXPECT_EQ(scene.cordon({"apply", "--force"}).status, 0);
    EXPECT_EQ(scene.shell("cat notes.txt; test ! -e CLAUDE.md"), "fresh\n");
}

TEST_P(Losses, EverydayWorkIsAsOutside) {
    const std::string build =
        "mkdir -p build; for f in src/*.c; do cp $f build; echo 'int x;' | cc -xc -c - -o $f.o; done\n";
    for (const std::string& agent : std::vector<std::string>{
             "rm notes.txt src/one.c",
             "rm -r src",
             "mv notes.txt docs.txt; mv src lib",
             "mv notes.txt x; echo all new > x",
             "sed -i.bak s/line/row/ a.txt notes.txt",
             "echo all new | tee a.txt > notes.txt",
             "git checkout -q a.txt; git clean -qfd",
             "git stash -qu; git stash pop -q; rm notes.txt",
             "git stash -qu; echo fix >> b.txt; git stash pop -q",
             "git stash -qu; sed -i 1d a.txt; git commit -qam fix; git stash pop -q",
             "git checkout -qb fix; echo fix >> b.txt; git rm -q src/one.c; git commit -qam fix",
             "mv notes.txt $TMPDIR/n; echo fix >> b.txt; mv $TMPDIR/n notes.txt",
             "cat notes.txt >> b.txt; rm notes.txt",
             "gzip -n notes.txt",
             "rm src/one.c; " + build + "echo passed > test.log",
             build + "rm src/one.c notes.txt; git mv src/two.c src/2.c",
             "cp -r . $TMPDIR/copy; rm src/one.c",
             "rm notes.txt; echo unrelated > $TMPDIR/x; mkdir build; tar czf build/src.tgz src",
         }) {
        expect_as_outside(dirty, agent);
    }
    expect_as_outside("echo 'retries = 3' >> a.txt; echo 'f(a,b)' > n.py",
                      "sed -i.bak 's/retries/attempts/; s/,/, /' a.txt n.py");
    expect_as_outside("echo '*.dat' >> .gitignore", "seq 14000000 > large.dat; rm a.txt");
    expect_as_outside("git checkout -qb ahead; text t > theirs.txt; save; git checkout -q main; text m > m; save",
                      "git merge -q --no-edit ahead");
}

TEST_P(Losses, ATrackedFileThatGitWouldIgnoreMovesWithItsFolder) {
    for (const char* agent : {"git mv lib vendor", "mv lib vendor"}) {
        start_project(
            "echo '*.jar' >> .gitignore; mkdir lib; text jar > lib/x.jar; text a > lib/a; git add -f lib; save");
        fix(agent);
        EXPECT_EQ(scene.shell("test ! -e lib; cmp vendor/x.jar ../before/lib/x.jar; ls vendor"), "a\nx.jar\n") << agent;
    }
}

TEST_P(Losses, ANewFileComesBackIfGitWouldShowItAfterThePatch) {
    start_project("echo lib >> .gitignore; save; mkdir lib; echo old > lib/old.py");
    fix("sed -i /lib/d .gitignore; echo x | tee lib/{m,old}.py; echo DB= > .env.example; echo '*.gen' >> .gitignore; "
        "touch a.gen");
    EXPECT_EQ(scene.shell("git status --short -uall --ignored; cat lib/old.py"),
              " M .gitignore\n?? .env.example\n?? lib/m.py\n?? lib/old.py\nold\n");
}

TEST_P(Losses, FoldersThatIgnoreThemselvesAreLeftOut) {
    start_project("echo 'def test(): pass' > test_a.py; echo __pycache__ >> .gitignore; save");
    const Finished run = fix("python3 -m pytest -q; python3 -m venv --without-pip env; echo '*' > env/.gitignore");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
    EXPECT_THAT(run.err, AllOf(HasSubstr(".pytest_cache/"), HasSubstr("env/")));
    EXPECT_EQ(saved("withheld.patch"), "");
}

TEST_P(Losses, WhatTheAgentWroteOnPurposeIsInTheWithheldPatch) {
    start_project("echo dist >> .gitignore; save");
    fix(R"(echo stashed >> a.txt; git stash -q; git checkout -qb side; echo branched > s; git add s; git commit -qm s; git checkout -q main
        mkdir dist tmp build; echo forced > dist/app.js; git add -f dist; echo plan > tmp/plan.md; echo KEY=1 > .env.local
        ln -s /etc away; echo built | tee build/out x.o x.log)");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
    scene.shell("git apply " + scene.run_folder() + "/withheld.patch");
    EXPECT_EQ(scene.shell("tail -n1 a.txt; cat s dist/app.js tmp/plan.md .env.local; readlink away; find . -name 'x.*' "
                          "-o -name build"),
              "stashed\nbranched\nforced\nplan\nKEY=1\n/etc\n");
}

TEST_P(Losses, EachVersionThatTheAgentLeftInGitIsInTheWithheldPatch) {
    start_project("git lfs install --skip-repo > /dev/null; git lfs track '*.bin' > /dev/null; save");
    fix(R"(exec > /dev/null 2>&1; commit() { git add -A; git commit -m x; }
        for v in 1 2; do echo stash$v >> a.txt; git stash; git checkout -b b$v; echo branch$v | tee -a a.txt $v.bin; commit; git checkout main; done
        git checkout --detach; echo tagged > t; commit; git tag v1; git checkout main
        git worktree add ../wt; echo outer > ../wt/w; git worktree add inner; echo inner >> inner/b.txt
        mkdir src/build; echo source > src/build/core.py; echo kept >> a.txt)");
    EXPECT_EQ(scene.shell("git status --short"), " M a.txt\n");
    scene.shell("git apply " + scene.run_folder() + "/withheld.patch");
    EXPECT_EQ(scene.shell("tail -qn1 a.txt* | sort; tail -qn1 ?.bin t w b.txt src/build/core.py"),
              "branch1\nbranch2\nkept\nstash1\nstash2\nbranch1\nbranch2\ntagged\nouter\ninner\nsource\n");
}

TEST_P(Losses, AFileTooLargeForAPatchIsKeptInTheCallersState) {
    const Finished run = fix("mkdir d; echo end | dd of=d/huge bs=1M seek=101 status=none");
    EXPECT_THAT(run.err, HasSubstr(".local/state/cordon/kept/"));
    EXPECT_EQ(scene.shell("tail -c4 ~/.local/state/cordon/kept/*/d/huge"), "end\n");
}

TEST_P(Losses, WorkInANewWorktreeIsNamed) {
    start_project("");
    for (const char* place : {"../wt", "/tmp/wt"}) {
        EXPECT_THAT(fix(fmt::format("git worktree add -q {0}; echo fix >> {0}/a.txt", place)).err,
                    HasSubstr("/wt/ (a new worktree does not come back)"));
    }
}

TEST_P(Losses, OnlyAChangeOfContentOutsideIsAConflict) {
    for (const char* outside : {"touch a.txt notes.txt b.txt", "for f in *.txt; do cp $f x; mv x $f; done",
                                "git stash -qu; git stash pop -q"}) {
        start_project(dirty);
        const Finished run = fix_while("echo fix | tee -a a.txt b.txt > /dev/null; rm notes.txt", [&](pid_t) {
            scene.shell(outside);
            return true;
        });
        EXPECT_EQ(run.status, 0) << outside << run.err;
        EXPECT_EQ(scene.shell("test ! -e notes.txt; tail -qn1 a.txt b.txt"), "fix\nfix\n");
    }
}

TEST_P(Losses, PermissionsAndEmptyFoldersComeBack) {
    for (const char* agent : {
             "umask 077; echo k > own.conf; mkdir own; echo k > own/key",
             "chmod 600 a.txt; chmod 700 src",
             "mkdir -p empty/inner; rmdir old; rm src/*",
             "mv private moved; mv old older",
             "chmod 444 a.txt; chmod +x b.txt",
         }) {
        SCOPED_TRACE(agent);
        start_project("mkdir old; mkdir -m 700 private; text key > private/key; chmod 600 private/key");
        const Finished run = fix(agent);
        scene.shell(std::string("cd ../before; ") + agent);
        EXPECT_EQ(whole_picture(), whole_picture("../before")) << run.err;
    }
}

TEST_P(Losses, APatchNeverOpensAFileToOtherUsers) {
    start_project("chmod 600 a.txt; chmod 700 src");
    const Finished run = fix("chmod 666 a.txt; chmod 777 src; touch new; chmod 666 new");
    EXPECT_EQ(scene.shell("stat -c %a a.txt src new"), "600\n700\n644\n");
    EXPECT_THAT(run.err, HasSubstr("would open it to other users"));
}

FOR_EACH_CALLER(Losses);

TEST_P(Losses, AnOnlyCopyIsFoundInALaterGzipStreamAScratchpadOrACrowd) {
    expect_spared(dirty, "gzip -c b.txt notes.txt > all.bak; rm notes.txt", "notes.txt");
    expect_spared(dirty, "d=/tmp/claude-0/shop/1/scratchpad; mkdir -p $d; cp notes.txt $d; rm notes.txt", "notes.txt");
    expect_held(
        "for n in {1..70}; do text old$n > a$n; done; save; text notes > z",
        "mkdir /tmp/s; for n in {1..70}; do seq 150 > /tmp/s/x$n; done; tr '\\n' ' ' < z > /tmp/s/y; rm z a[1-9]*",
        "/tmp/s/y");
}

TEST_P(Losses, WorkInANewWorktreeIsSavedThoughItsFolderIsNamedLikeACache) {
    start_project("mkdir jest; text it > jest/a.js; save");
    fix("git worktree add -q /tmp/wt; echo the-edit >> /tmp/wt/jest/a.js");
    EXPECT_THAT(saved("withheld.patch"), HasSubstr("+the-edit"));
}

TEST_P(Losses, SpecialBitsAndFilesThatDoNotChangeAreNamed) {
    start_project("chmod u+s a.txt; mkfifo pipe");
    EXPECT_THAT(
        fix("chmod u-s a.txt; chmod +t src; rm pipe").err,
        AllOf(HasSubstr("a.txt (its setuid"), HasSubstr("src/ (its setgid or sticky"), HasSubstr("pipe (special")));
    scene.shell("chmod +t src");
    EXPECT_THAT(fix("chmod -t src").err, HasSubstr("src/ (its setgid or sticky"));
    scene.shell("touch src/.env");
    EXPECT_THAT(fix("echo a > src/new").err, Not(HasSubstr("left out")));
    EXPECT_THAT(fix("chmod 710 .").err, HasSubstr("./ (the permissions of the workspace itself"));
}

TEST_P(Losses, ClearingAwayManyFilesIsNotHeldForAsManyOthers) {
    const std::string fill =
        "mkdir {0}; head -c 300000 /dev/zero | tr -c '' x | fold -w 20 | nl -nrz -s {1} | split -l 25 - {0}/{1}";
    start_project(fmt::format(fmt::runtime(fill), "old", "a"));
    fix("rm -r old; " + fmt::format(fmt::runtime(fill), "/tmp/work", "b"));
    EXPECT_EQ(scene.run_json()["counts"]["changed"], 600);
}

TEST_P(Losses, ClearingAwayTablesIsNotHeldForOthersOfTheSameNumbers) {
    const std::string fill = R"(mkdir {0}; awk 'BEGIN {{ srand({2}); for (n = 0; n < 200; n++) {{
        file = "{0}/{1}" n ".csv"; print "table_{1}" n > file
        for (cell = 1; cell <= 2000; cell++) printf "%d%s", rand() * 100, cell % 20 ? "," : "\n" > file
        close(file) }} }}')";
    start_project(fmt::format(fmt::runtime(fill), "old", "a", 1));
    fix("rm -r old; " + fmt::format(fmt::runtime(fill), "/tmp/work", "b", 2));
    EXPECT_EQ(scene.run_json()["counts"]["changed"], 200);
}

}  // namespace
}  // namespace cordon::test
