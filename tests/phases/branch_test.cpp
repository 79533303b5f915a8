#include "tests/phases/phases.hpp"

namespace cordon::test {
namespace {

class Branches : public Phases {
protected:
    Finished branch_after(const std::string& script, const Options& more = {}) const {
        try_fix("save() { git add -Af; git commit -qm \"$1\"; }\n" + script, {"--no-apply"});
        Options words{"apply", "--branch", "work"};
        words.insert(words.end(), more.begin(), more.end());
        return scene.cordon(words);
    }
    [[nodiscard]] std::string refs() const {
        return scene.shell("git for-each-ref --format='%(refname:short)' | xargs");
    }
};
FOR_EACH_CALLER(Branches);

TEST_P(Branches, CommitsAndMergesComeBackAsOneBranchAndNoHookRuns) {
    scene.shell(
        R"(git checkout -qb side; mkdir .github; touch .github/ci.yml; git add -A; git commit -qm side; git checkout -q main
        printf '#!/bin/sh\ntouch hooked\n' > .git/hooks/reference-transaction; chmod +x .git/hooks/reference-transaction)");
    const Finished made = branch_after(
        R"(git config core.hooksPath /none; echo fixed > code.txt; touch taken-back; save one; git merge -q --no-edit side
        git tag v1; git branch other; rm taken-back; echo last > new.txt)");
    EXPECT_THAT(made.err, HasSubstr("with 3 new commits"));
    EXPECT_EQ(scene.shell("git log --first-parent --format=%s work; git diff --name-only main work"),
              "Add the edits that the agent left uncommitted\nMerge branch "
              "'side'\none\nstart\n.github/ci.yml\ncode.txt\nnew.txt\n");
    EXPECT_EQ(refs() + status(), "main side work\n");
    EXPECT_THAT(scene.cordon({"apply", "--branch", "work"}).err, HasSubstr("exists already"));
    EXPECT_THAT(scene.cordon({"apply", "--branch", "../x"}).err, HasSubstr("not a valid name"));
    EXPECT_EQ(scene.shell("git fsck --no-dangling; git branch control; ls hooked"), "hooked\n");
}

TEST_P(Branches, WithoutCommitsThePatchBecomesOneThatLacksTheUsersOwnEdits) {
    scene.shell("sed -i 1s/1/user/ long.txt; touch untracked");
    const Finished made = branch_after("sed -i s/^100/agent/ long.txt; rm code.txt");
    EXPECT_EQ(made.status, 0) << made.err;
    EXPECT_EQ(scene.shell("git diff --name-status main work; git show work:long.txt | grep '[a-z]'"),
              "D\tcode.txt\nM\tlong.txt\nagent\n");
    EXPECT_EQ(scene.try_shell("ls " + scene.run_folder() + "/commits.bundle").status, 2);
}

TEST_P(Branches, OneRefusedPathInAnyCommitRefusesTheBranch) {
    const std::string objects = scene.shell("git count-objects -v");
    for (const char* script :
         {"touch CLAUDE.md; save bad; git rm -q CLAUDE.md; save clean", "ln -s /etc link; save bad",
          "ln -s .git/config link; save bad", "mkdir deps; touch deps/a; save bad",
          "mkdir -p bare/{objects,refs}; touch bare/{HEAD,objects/a,refs/a}; save bad",
          "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; git commit -qm bad",
          R"(git checkout -qb b; touch b; save b; git checkout -q main; git merge -q --no-ff --no-commit b
             touch .mcp.json; save evil)",
          R"(t=$(printf '100644 blob %s\tconfig\n' $(git hash-object -w code.txt) | git mktree)
                git reset -q --soft $(git commit-tree -p HEAD -m bad $(printf '40000 tree %s\t.GIT\n' $t | git mktree)))"}) {
        const Finished refused = branch_after(script);
        EXPECT_THAT(refused.err, HasSubstr("No branch was made")) << script;
        EXPECT_EQ(refs() + scene.shell("git count-objects -v"), "main\n" + objects) << script;
    }
    EXPECT_EQ(branch_after("ln -s code.txt link; mkdir deps; touch deps/a; save fine", {"--force"}).status, 0);
}

TEST_P(Branches, AMalformedObjectOrAnotherBundleIsRefused) {
    const Finished malformed = branch_after(
        R"(git reset -q --soft $(printf 'tree %s\nparent %s\nauthor nobody\ncommitter a <a> 1 +0000\n\nbad\n' \
        $(git rev-parse HEAD^{tree} HEAD) | git hash-object -w -t commit --literally --stdin))");
    EXPECT_THAT(malformed.err, HasSubstr("git refuses"));
    fix("touch a; git add a; git commit -qm a", {"--no-apply"});
    scene.shell("echo >> " + scene.run_folder() + "/commits.bundle");
    EXPECT_THAT(scene.cordon({"apply", "--branch", "work"}).err, HasSubstr("not the one that the run made"));
    EXPECT_EQ(scene.cordon({"audit", "verify"}).status, 1);
    EXPECT_EQ(refs(), "main\n");
}

TEST_P(Branches, StashesAndSecretsStayOutOfTheBundle) {
    scene.shell("echo PRIVATE=1 > .env; git stash -qu; echo notes > mine.txt");
    fix("git stash -qu; touch a; git add a; git commit -qm a; git stash pop -q; git stash -qu; git stash apply -q",
        {"--no-apply"});
    EXPECT_EQ(
        scene.shell("git clone -q . ../copy; cd ../copy; git fetch -q " + scene.run_folder() +
                    "/commits.bundle '+refs/*:refs/got/*'; git log --all --format= --name-only | sort -u | xargs"),
        ".gitignore a code.txt deps.lock long.txt\n");

    scene.environment["API_TOKEN"] = "made-up-9d8c7b6a5f4e3d2c";
    for (const char* script : {"git show stash^3:.env > .env.x; git add -f .env.x; git commit -qm a",
                               "git commit -q --allow-empty -m $API_TOKEN"}) {
        EXPECT_THAT(try_fix(script, {"--no-apply", "--env", "API_TOKEN"}).err,
                    HasSubstr("commits.bundle is not in the run folder"));
        EXPECT_EQ(scene.try_shell("ls " + scene.run_folder() + "/commits.bundle").status, 2);
    }
}

TEST_P(Branches, ItWorksInALinkedWorktreeAndLeavesOutTheSetUpsChanges) {
    const Finished made = scene.try_shell(R"(git worktree add -q ../tree; cd ../tree
        cordon run --mode fix --no-apply --setup 'echo 2 > deps.lock' -- sh -c 'echo fixed > code.txt; git commit -qam all'
        cordon apply --branch work; git diff --name-only main work)");
    EXPECT_EQ(made.out, "code.txt\n") << made.err;
}

TEST_P(Branches, CommitsThatTheBranchLacksAreNamed) {
    fix("git checkout -qb side; touch z; git add z; git commit -qm z; git checkout -q main; touch y", {"--no-apply"});
    EXPECT_THAT(scene.cordon({"apply", "--branch", "one"}).err,
                HasSubstr("lacks the agent's commits on refs/heads/side"));
    fix("git checkout -qb side; touch z; git add z; git commit -qm z; touch y", {"--no-apply"});
    EXPECT_THAT(scene.cordon({"apply", "--branch", "two"}).err,
                AllOf(HasSubstr("2 new commits"), Not(HasSubstr("lacks"))));
}

TEST_P(Branches, TheUsersLaterCommitsAreMergedOrRefusedButNeverUndone) {
    try_fix("sed -i s/^2$/agent/ long.txt; rm code.txt; echo agent > new.txt", {"--no-apply"});
    for (const char* later :
         {"sed -i s/^3$/user/ long.txt", "echo user >> code.txt", "echo user > new.txt", "rm long.txt"}) {
        scene.shell(fmt::format("{}; git add -A; git commit -qm later", later));
        EXPECT_THAT(scene.cordon({"apply", "--branch", "work"}).err, HasSubstr("has changed since the run")) << later;
        ASSERT_EQ(refs(), "main\n");
        scene.shell("git reset -q --hard HEAD~");
    }
    EXPECT_EQ(scene.shell(
                  "sed -i s/^90$/user/ long.txt; chmod +x long.txt; git commit -qam later; cordon apply --branch work; "
                  "git show work:long.txt | grep '[a-z]'"),
              "agent\nuser\n");
    EXPECT_THAT(scene.shell("git diff --summary main work"), Not(HasSubstr("mode change")));
}

TEST_P(Branches, ABlankTakesForce) {
    scene.environment["DEPLOY_TOKEN"] = "made-up-0123456789abcdef";
    scene.shell("echo $DEPLOY_TOKEN > settings");
    for (const char* script : {"save all", "echo more >> settings"})
        EXPECT_THAT(branch_after(script).err, HasSubstr("a blank in place of a secret in settings")) << script;
    scene.shell("echo $DEPLOY_TOKEN | iconv -t UTF-16 > settings");
    EXPECT_THAT(branch_after("save all").err, HasSubstr("a blank in place of a secret in settings"));
    EXPECT_EQ(scene.cordon({"apply", "--branch", "work", "--force"}).status, 0);
}

TEST_P(Branches, AWordThatOnlyStartsLikeABlankIsNone) {
    EXPECT_EQ(branch_after("echo cordonBlock > new").status, 0);
}

}  // namespace
}  // namespace cordon::test
