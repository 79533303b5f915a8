#include <unistd.h>

#include <csignal>

#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Patching : public Fixing {};

TEST_P(Patching, RandomOperationsGiveTheSameTreeAsNatively) {
    const std::string edits = read_file(source_path("tests/fix/random_edits.py"), 1U << 20);
    const std::string program = scene.write(scene.top / "tools/random_edits.py", edits);
    for (int seed = 0; seed < (full_run() ? 200 : 8); ++seed) {
        SCOPED_TRACE(seed);
        scene.shell(fmt::format("rm -rf ./* ../native; python3 -S {} {} 120; cp -a . ../native", program, 1000 + seed));
        const std::string before = picture();
        const std::string agent = fmt::format("python3 -S {} {} 40", program, seed);
        scene.shell("cd ../native; " + agent);
        fix(agent, {"--read", scene.top / "tools"});
        ASSERT_NE(picture(), before);
        ASSERT_EQ(picture(), picture("../native"));
    }
}

TEST_P(Patching, TheRealTreeIsUntouchedUntilTheEnd) {
    commit("echo old | tee edited deleted");
    const std::string before = picture();
    const Finished run = fix_while("echo new | tee edited added > /dev/null; rm deleted", [&](pid_t) {
        EXPECT_EQ(picture(), before);
        return true;
    });
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(scene.shell("git status --short"), " D deleted\n M edited\n?? added\n");
    EXPECT_EQ(scene.run_json().at("applied"), true);
}

TEST_P(Patching, ThePatchStartsFromADirtyTree) {
    commit("echo committed > f");
    scene.shell("echo dirty >> f; echo untracked > u");
    fix("echo agent >> f");
    EXPECT_THAT(saved("changes.patch"), AllOf(HasSubstr("\n dirty\n+agent\n"), Not(HasSubstr("untracked"))));
}

TEST_P(Patching, ARunThatChangesNothingGivesAnEmptyPatch) {
    commit("echo a > f");
    const Finished run = fix("touch f; git status; git gc -q; echo x > passing; rm passing; cp f g; mv g f");
    EXPECT_EQ(saved("changes.patch"), "");
    EXPECT_THAT(scene.records("change"), testing::IsEmpty()) << run.err;
}

TEST_P(Patching, LineEndsAndFiltersAreLeftAlone) {
    commit(R"(printf '* text=auto eol=lf\n*.bin filter=trap\n' > .gitattributes; touch a.bin)");
    scene.shell("git config filter.trap.clean 'touch ../sprung'; git config filter.trap.smudge 'touch ../sprung'");
    fix(R"(printf 'a\r\nb \r\n' | tee f a.bin)");
    EXPECT_EQ(scene.shell("cat f a.bin"), "a\r\nb \r\na\r\nb \r\n");
    EXPECT_FALSE(scene.top.has("sprung"));
}

TEST_P(Patching, TheSummaryNamesWhatWasLeftOutAndWhy) {
    commit("mkdir .github; echo a > .github/ci.yml; echo out/ > .gitignore");
    scene.shell("echo secret > .env");
    const Finished run = fix(R"(echo b | tee kept .github/ci.yml .env .git/hooks/pre-commit
        mkdir out; touch out/built; mkfifo pipe; ln -s /etc away)");
    EXPECT_EQ(scene.shell("git status --short --ignored; cat .env; ls .git/hooks/pre-commit || true"),
              "?? .env\n?? kept\nsecret\n");
    EXPECT_THAT(saved("withheld.patch"), HasSubstr("+++ b/.github/ci.yml"));
    for (const char* words : {".github/ci.yml", "protected", ".env", "hidden", ".git/hooks", "out/", "ignored", "pipe",
                              "special file", "away", "out of the workspace"}) {
        EXPECT_THAT(run.err, HasSubstr(words));
    }
}

TEST_P(Patching, RemovingOrRenamingAFolderSparesWhatIsHiddenOrProtectedInIt) {
    commit("mkdir -p a/.claude b; touch a/f a/.claude/settings.json b/f");
    scene.shell("echo secret | tee a/.env b/.env");
    EXPECT_THAT(fix("mv a c; rm -r b; test ! -e c/.env").err, HasSubstr("b/.env (hidden, so it stays"));
    EXPECT_EQ(scene.shell("find a b c -type f | sort"), "a/.claude/settings.json\na/.env\nb/.env\nc/f\n");
}

TEST_P(Patching, OwnersAndPermissionsAreKept) {
    scene.shell("echo a | tee private tool; chmod 600 private; chmod 750 tool");
    if (as_root()) scene.shell("chown -R 4321:4322 .");
    const std::string owner = scene.shell("stat -c %u:%g .");
    fix("echo b | tee private tool; mkdir -m 700 new; echo c > new/f; chmod 000 new/f new");
    EXPECT_EQ(scene.shell("stat -c %a private tool new/f"), "600\n750\n400\n");
    EXPECT_EQ(scene.shell("stat -c %u:%g private tool new new/f | sort -u"), owner);
}

TEST_P(Patching, WorkIsSavedAndNotAppliedUnlessTheCommandSucceeds) {
    const std::vector<std::pair<int, std::function<Finished()>>> endings{
        {3, [&] { return try_fix("echo work > f; exit 3"); }},
        {0, [&] { return try_fix("echo work > f", {"--no-apply"}); }},
        {124, [&] { return try_fix("echo work > f; sleep 20", {"--timeout", "2s"}); }},
        {130, [&] { return fix_while("echo work > f", [](pid_t cordon) { return ::kill(cordon, SIGINT) != 0; }); }},
    };
    for (const auto& [status, run] : endings) {
        EXPECT_EQ(run().status, status);
        EXPECT_EQ(picture(), "") << status;
        EXPECT_EQ(scene.run_json().at("applied"), false);
        EXPECT_EQ(scene.cordon({"apply"}).status, 0);
        EXPECT_EQ(scene.shell("cat f; rm f"), "work\n");
    }
}

TEST_P(Patching, AnOutsideChangeIsNeverOverwrittenNowOrLater) {
    for (const char* outside : {"echo theirs >> d/f", "rm d/f", "echo theirs > d/new", "mv d e"}) {
        SCOPED_TRACE(outside);
        scene.shell("rm -rf ./*; mkdir d; echo old > d/f");
        std::string theirs;
        const Finished run = fix_while("sed -i s/old/work/ d/f; echo more > d/new", [&](pid_t) {
            scene.shell(outside);
            theirs = picture();
            return true;
        });
        EXPECT_EQ(run.status, 125);
        EXPECT_THAT(run.err, HasSubstr("changed outside"));
        EXPECT_EQ(scene.cordon({"apply"}).status, 125);
        EXPECT_EQ(picture(), theirs);
        EXPECT_THAT(saved("changes.patch"), AllOf(HasSubstr("+work"), HasSubstr("+more")));
    }
}

TEST_P(Patching, AnOutsideChangeToAnotherFileIsNoObstacle) {
    scene.shell("mkdir d; echo old | tee d/f edited deleted");
    const Finished run = fix_while("rm -r d; mkdir d; echo work > added", [&](pid_t) {
        scene.shell("echo theirs | tee edited d/new; rm deleted");
        return true;
    });
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(scene.shell("grep -r . * | sort"), "added:work\nd/new:theirs\nedited:theirs\n");
}

TEST_P(Patching, APatchTravelsToAnotherCheckoutAndIsCheckedAgain) {
    commit("echo a > f");
    fix("echo b > f; echo c > CLAUDE.md", {"--no-apply", "--out", scene.top / "run"});
    scene.shell(R"(git clone -q . ../elsewhere; mkdir ../artifact ../tampered
        cp ../run/changes.patch ../artifact; cat ../run/{changes,withheld}.patch > ../tampered/changes.patch)");
    const Finished tampered = scene.cordon({"apply", "../tampered", "--workspace", "../elsewhere"});
    EXPECT_EQ(tampered.status, 125);
    EXPECT_THAT(tampered.err, HasSubstr("CLAUDE.md: protected"));
    EXPECT_EQ(scene.shell("git -C ../elsewhere status --short"), "");
    EXPECT_EQ(scene.cordon({"apply", "../artifact", "--workspace", "../elsewhere"}).status, 0);
    EXPECT_EQ(scene.shell("cat ../elsewhere/f f"), "b\na\n");
}

TEST_P(Patching, OutputBringsOutOnlyPlainFilesWithinItsLimit) {
    scene.shell("echo secret > ../secret");
    const Finished run = fix(fmt::format(R"(cd "$CORDON_OUTPUT"; mkdir d; echo report > d/r; chmod 000 d/r d
        ln -s {} link; mkfifo pipe; truncate -s 300M huge)",
                                         scene.top / "secret"));
    EXPECT_EQ(scene.shell("cd " + scene.run_folder() + "/output; find . ! -type d; cat d/r"), "./d/r\nreport\n");
    EXPECT_THAT(run.err, AllOf(HasSubstr("link"), HasSubstr("pipe"), HasSubstr("huge")));
}

FOR_EACH_CALLER(Patching);

}  // namespace
}  // namespace cordon::test
