#include <sys/xattr.h>

#include "tests/workspace/trees.hpp"

namespace cordon::workspace {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

class Collecting : public Trees {};

TEST_F(Collecting, EveryKindOfChangeSurvivesCordonAndPlainGit) {
    start(
        R"(mkdir -p gone/deep to-file moved; seq 2000 > long; printf 'a\r\nb\r\n' > crlf; echo '* text=auto' > .gitattributes
        head -c 90000 /dev/urandom > binary; cp binary gone/deep/binary; touch empty was-empty; echo x | tee to-{folder,link} mode to-file/x moved/x emptied
        ln -s long link; ln -s long link-to-file; ln -s $'1\n2\n3\n4\n5\n6' tall-link)");
    const auto changes = edit(
        R"(sed -i s/^77/x/ long; printf 'a\r\nc\r\nd' > crlf; printf '\0\1' >> binary; rm -r gone empty to-* link* tall-link
        mkdir to-folder; echo y | tee to-folder/x to-file link-to-file was-empty; ln -s crlf to-link; ln -s crlf link; ln -s $'1\n2\n3\n4\n5\n7' tall-link
        chmod +x mode; mv moved renamed; : > emptied; touch new-empty; { seq 9000; printf '\0late\n'; } > late-nul
        printf 'diff --git a/x b/x\n-- a\n\\ b\n' > like-a-patch
        for name in 'a b' ' ' $'t\tab' $'new\nline' '"q"' 'back\slash' $'\xff\xfe' é -x ':!x' 'a b/c' $'cr\r'; do mkdir -p "n/$name.d"; echo z > "n/$name.d/$name" || true; done)");
    EXPECT_THAT(changes, Each(StartsWith("accepted")));
    top.shell("cp -a start plain; cd plain; GIT_DIR=/nonexistent git apply --whitespace=nowarn ../changes.patch");
    EXPECT_EQ(picture("plain"), picture("after"));
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(picture("start"), picture("after"));
    EXPECT_FALSE(top.has("start/gone"));
    EXPECT_THAT(apply(), HasSubstr("already applied"));
}

// Past 2 MiB, cordon compares files itself.
TEST_F(Collecting, ChangesToLargeFilesSurviveCordonAndPlainGit) {
    start(
        R"(seq 400000 > text; for name in ends middle unended reversed emptied; do cp text $name; done; yes same | head -n 600000 > same || true
        head -c 3M /dev/urandom | tee binary > gone)");
    edit(
        R"(sed -i '1d;$d' ends; sed -i '1000s/$/x/;1004d;90000,90500d;200000a new' middle; truncate -s -1 unended; tac text > reversed; : > emptied
        sed -i '300000a other' same; printf more | dd of=binary bs=1 seek=99999 conv=notrunc status=none; mv gone moved; echo last >> text)");
    EXPECT_THAT(top.read("changes.patch"), HasSubstr("@@ -399998,3 +399998,4 @@\n 399998\n 399999\n 400000\n+last\n"));
    top.shell("cp -a start plain; cd plain; GIT_DIR=/nonexistent git apply ../changes.patch");
    EXPECT_EQ(picture("plain"), picture("after"));
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(picture("start"), picture("after"));
}

TEST_F(Collecting, NoChangeGivesAnEmptyPatch) {
    start("echo a > a");
    EXPECT_THAT(edit("touch a"), IsEmpty());
    EXPECT_EQ(top.read("changes.patch"), "");
}

TEST_F(Collecting, NothingOfARepositoryComesBack) {
    start("mkdir old; touch old/keep");
    EXPECT_THAT(
        edit(R"(git init -q sub; touch sub/kept; mkdir .GIT; touch .GIT/config; echo 'gitdir: x' > old/.git
        git init -q --bare bare; mkdir old/{objects,refs}; touch old/{HEAD,objects/x,refs/x})"),
        UnorderedElementsAre("dropped .GIT/", "dropped bare/", "dropped sub/.git/", "accepted sub/kept",
                             "dropped old/.git", "dropped old/HEAD", "dropped old/objects/x", "dropped old/refs/x"));
}

TEST_F(Collecting, OldFilesAreJudgedByTheOldIgnoreRulesAndNewOnesByTheNew) {
    start(R"(git init -q; printf 'out/\nmodules/\n*.log\n' > .gitignore; echo local > .git/info/exclude
        mkdir out; touch out/{tracked,built} kept.log; git add -f out/tracked kept.log)");
    EXPECT_THAT(
        edit("echo new > .gitignore; echo x | tee out/{tracked,built} kept.log a.log local new; ln -s . modules"),
        UnorderedElementsAre("accepted .gitignore", "accepted out/tracked", "dropped out/built", "accepted kept.log",
                             "accepted a.log", "dropped local", "dropped new", "accepted modules"));
}

TEST_F(Collecting, SpecialFilesAndSetuidBitsStayBehind) {
    start("echo a > was-plain");
    EXPECT_THAT(edit("rm was-plain; mkfifo was-plain pipe; echo a > tool; chmod 6755 tool"),
                UnorderedElementsAre("dropped was-plain", "dropped pipe", "dropped tool", "accepted tool"));
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("stat -c %a start/tool; cat start/was-plain"), "755\na\n");
}

TEST_F(Collecting, SymlinksMayNotLeadOutOrToSecrets) {
    start("git init -q; mkdir d; ln -s /etc old; ln -s later/../x turned; touch .env");
    EXPECT_THAT(
        edit(R"(ln -s /etc absolute; ln -s ../../x d/up; ln -s .. d/top; ln -s d/top/.. chain; ln -s old/passwd via-old
        ln -s .git/config config; ln -s .env env; ln -s loop loop; ln -s . later; ln -s ../d/missing d/fine)"),
        UnorderedElementsAre("dropped absolute", "dropped d/up", "accepted d/top", "dropped chain", "dropped via-old",
                             "dropped config", "dropped env", "dropped loop", "dropped later", "accepted d/fine"));
}

TEST_F(Collecting, HiddenFilesAreNeitherDeletedNorReplaced) {
    hide = {"keys/"};
    start(
        "git init -q; mkdir app keys; echo a > .env.example; git add -A; echo s | tee .env app/.env keys/k; echo "
        "_auth=s > .npmrc");
    EXPECT_THAT(edit("rmdir app; mkdir keys; echo x | tee .env .env.new .env.example keys/new .npmrc"),
                UnorderedElementsAre("withheld .env", "withheld .env.new", "accepted .env.example", "withheld keys/new",
                                     "withheld .npmrc"));
    EXPECT_THAT(top.read("withheld.patch"), testing::Not(testing::ContainsRegex("[-= ]s\n")));
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; cat .env app/.env keys/k .npmrc"), "s\ns\ns\n_auth=s\n");
}

TEST_F(Collecting, ProtectedPathsAreWithheldByEveryRoute) {
    protect = {"/conf/prod/keys.json"};
    start(
        R"(git init -q; mkdir -p .github docs pkg/.claude scripts hooks; echo a | tee .github/ci docs/agents.md pkg/.claude/s scripts/check
        ln -s docs/agents.md CLAUDE.md; ln -s ../../scripts/check .git/hooks/pre-commit; ln -s later/x AGENTS.md
        git config core.hooksPath hooks; git config include.path ../shared.conf)");
    EXPECT_THAT(
        edit(
            R"(mv .github moved; echo b | tee CLAUDE.md scripts/check hooks/pre-push shared.conf; rm -r pkg; ln -s docs pkg
        ln -s docs .vscode; ln -s docs conf; ln -s docs later)"),
        UnorderedElementsAre("withheld .github/ci", "accepted moved/ci", "withheld docs/agents.md",
                             "withheld scripts/check", "withheld hooks/pre-push", "withheld shared.conf",
                             "withheld pkg/.claude/s", "withheld pkg", "withheld .vscode", "withheld conf",
                             "withheld later"));
    EXPECT_EQ(apply(), "");
    top.shell("cd start; GIT_DIR=/nonexistent git apply ../withheld.patch");
    EXPECT_EQ(picture("start"), picture("after"));
}

TEST_F(Collecting, ProtectionFollowsSymlinksFromFolderToFolder) {
    start(
        R"(mkdir .claude a b b2 c; ln -s ../b .claude/next; ln -s ../a b/next; ln -s "$PWD/end" a/next; ln -s ../c b2/next)");
    EXPECT_THAT(edit("touch {a,b,b2,c}/f end"),
                UnorderedElementsAre("withheld a/f", "withheld b/f", "withheld end", "accepted b2/f", "accepted c/f"));
}

// The overlay marks files so only where the workspace's file system cannot map owners.
TEST(UpperLayer, AFileThatWasMovedIntoPlaceDoesNotCountAsUnchanged) {
    const test::TempFolder top;
    top.shell("touch moved touched written");
    const auto mark = [&](const std::string& name, const std::string& attribute) {
        return ::setxattr((top / name).c_str(), ("trusted.overlay." + attribute).c_str(), "", 0, 0) == 0;
    };
    if (!mark("touched", "metacopy")) GTEST_SKIP() << "needs root, and a folder that is not on an overlay itself";
    ASSERT_TRUE(mark("moved", "metacopy") && mark("moved", "redirect"));
    std::vector<std::string> unchanged;
    for (const Touched& file : list_touched(open_file(top.path(), O_PATH).get())) {
        if (file.same_content) unchanged.push_back(file.path);
    }
    EXPECT_THAT(unchanged, UnorderedElementsAre("touched"));
}

struct OutsideCase {
    const char* name;
    const char* outside;
    const char* agent;
};

class OutsideChange : public Trees, public testing::WithParamInterface<OutsideCase> {};

TEST_P(OutsideChange, IsNeverUndoneAndTheWorkIsSaved) {
    start("mkdir d spare; echo old | tee d/f other; echo spare > spare/f");
    top.shell(std::string("cd start; ") + GetParam().outside);
    const std::string before = picture("start", true);
    edit(std::string("echo work > other; ") + GetParam().agent);
    EXPECT_THAT(apply(), testing::MatchesRegex("conflict: .* changed outside the sandbox.*"));
    EXPECT_EQ(picture("start", true), before);
    EXPECT_THAT(top.read("changes.patch"), HasSubstr("+work"));
}

INSTANTIATE_TEST_SUITE_P(During, OutsideChange,
                         testing::Values(OutsideCase{"EditAndEdit", "echo theirs > d/f", "echo work > d/f"},
                                         OutsideCase{"EditAndDelete", "echo theirs > d/f", "rm -r d"},
                                         OutsideCase{"DeleteAndEdit", "rm d/f", "echo work > d/f"},
                                         OutsideCase{"DeleteFolderAndEdit", "rm -r d", "echo work > d/f"},
                                         OutsideCase{"CreateAndCreate", "echo theirs > d/new", "echo work > d/new"},
                                         OutsideCase{"SwapFolderAndEdit", "mv d x; mv spare d; mv x spare",
                                                     "echo work > d/f; echo old > spare/f"}),
                         [](const auto& each) { return each.param.name; });

TEST_F(Collecting, AnUnrelatedOutsideFileNeitherBlocksNorGoes) {
    start("mkdir d e; touch d/f e/f");
    top.shell("touch start/{d,e}/theirs");
    EXPECT_THAT(edit("rm -r d; touch e/ours"), UnorderedElementsAre("accepted d/f", "accepted e/ours"));
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; echo */*"), "d/theirs e/f e/ours e/theirs\n");
}

TEST_F(Collecting, HugeSparseFilesAndEndlessDepthAreLeftOut) {
    start(":");
    EXPECT_THAT(edit("truncate -s 1T huge; truncate -s 101M large; touch small; deep=$(printf 'd/%.0s' {1..200}); "
                     "mkdir -p $deep; touch $deep/f"),
                UnorderedElementsAre("dropped huge", "dropped large", "accepted small", StartsWith("dropped d/d/")));
    EXPECT_EQ(apply(), "");
}

TEST_F(Collecting, APatchPastTheLimitIsSavedInPartAndNotApplied) {
    SKIP_UNLESS_FULL_RUN();
    start("echo a > source");
    EXPECT_THAT(edit("echo b > source; truncate -s 99M big{1..5}"), testing::Contains("accepted source"));
    EXPECT_THAT(apply(), StartsWith("the changes pass the limit"));
}

TEST_F(Collecting, APatchOfTooManyPathsIsSavedInPartAndNotApplied) {
    SKIP_UNLESS_FULL_RUN();
    start("echo a > source");
    const auto changes = edit("echo b > source; mkdir d; cd d; seq 100000 | xargs touch");
    EXPECT_EQ(std::ranges::count_if(changes, [](const std::string& line) { return line.starts_with("dropped"); }), 1);
    EXPECT_EQ(changes.back(), "accepted source");
    EXPECT_THAT(apply(), StartsWith("the changes pass the limit"));
}

TEST_F(Collecting, WhatIsDroppedCannotFloodTheAudit) {
    start("echo out > .gitignore");
    const auto changes = edit("mkdir out; touch out/{a,b} kept; mkfifo pipe{1..1100}");
    EXPECT_EQ(changes.size(), 1002U);
    EXPECT_THAT(changes, testing::IsSupersetOf({"dropped out/", "accepted kept", "dropped ..."}));
    EXPECT_EQ(apply(), "");
}

TEST_F(Collecting, TheSearchForChangesHasAnEnd) {
    SKIP_UNLESS_FULL_RUN();
    start(":");
    // Masked files that the agent deleted: the one kind of change that needs nothing on disk.
    for (int count = 0; count <= 500'000; ++count) {
        request.start.masks.push_back({std::to_string(count), ""});
        request.touched.push_back({std::to_string(count)});
    }
    edit(":");
    EXPECT_THAT(apply(), StartsWith("the changes pass the limit"));
}

TEST_F(Collecting, AFolderCannotBeCompletedToARepository) {
    start("mkdir -p nearly/{objects,refs} other/refs");
    EXPECT_THAT(edit("touch {nearly,other}/HEAD"), UnorderedElementsAre("dropped nearly/HEAD", "accepted other/HEAD"));
}

TEST_F(Collecting, ASymlinkMayNotPassThroughAHiddenOne) {
    start("touch real; ln -s real .env; ln -s real shown");
    EXPECT_THAT(edit("ln -s .env a; ln -s shown b"), UnorderedElementsAre("dropped a", "accepted b"));
}

TEST_F(Collecting, AllThatGitOrAnAgentWouldReachIsProtected) {
    start(R"(git init -q; touch a b real.conf; ln -s a between; ln -s between CLAUDE.md; ln -s a unrelated
        ln -s start/real.conf ../outside; git config include.path ../../outside; git init -q --bare bare)");
    EXPECT_THAT(edit("ln -sf b between; ln -sf b unrelated; echo '#' | tee real.conf bare/description"),
                UnorderedElementsAre("withheld between", "accepted unrelated", "withheld real.conf",
                                     "withheld bare/description"));
}

TEST_F(Collecting, ATrackedFileInAnIgnoredFolderThatWasDeletedOutsideDoesNotComeBack) {
    start("git init -q; echo out > .gitignore; mkdir out; echo a > out/f; git add -f out/f");
    top.shell("rm start/out/f");
    edit("echo b > out/f");
    EXPECT_THAT(apply(), StartsWith("conflict: out/f changed outside"));
}

}  // namespace
}  // namespace cordon::workspace
