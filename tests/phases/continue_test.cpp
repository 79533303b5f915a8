#include "tests/phases/phases.hpp"

namespace cordon::test {
namespace {

class Continuing : public Phases {
protected:
    void add_claude() {
        scene.install_claude();
        scene.environment.insert({{"ANTHROPIC_API_KEY", "sk-made-up-0123456789"}, {"ANTHROPIC_BASE_URL", model.url()}});
    }
    ScriptedModel model;
};
FOR_EACH_CALLER(Continuing);

const Options carry_on{"--continue"};

TEST_P(Continuing, TheHomeTheIgnoredFilesAndTheEditsComeBackIntoTheSandboxOnly) {
    try_fix("mkdir deps; echo a > deps/a; echo b > deps/b; echo h > ~/h; echo half > code.txt; rm long.txt; false");
    const std::string first = run_id();
    EXPECT_EQ(try_fix("cat deps/* ~/h code.txt; ls; rm deps/a; echo c > deps/c; touch second; false", carry_on).out,
              "a\nb\nh\nhalf\ncode.txt\ndeps\ndeps.lock\n");
    EXPECT_EQ(scene.records("start")[0]["continues"], first);
    EXPECT_EQ(status(), "");
    EXPECT_EQ(scene.run({"--from", run_id()}, "cat deps/* code.txt").out, "b\nc\nhalf\n");
    EXPECT_EQ(fix("cat deps/*", carry_on).out, "b\nc\n");
    EXPECT_EQ(status(), " M code.txt\n D long.txt\n?? second\n");

    scene.shell("echo later > code.txt");
    EXPECT_EQ(fix("cat code.txt deps/c", carry_on).out, "later\nc\n");
    scene.shell("git checkout -q .");
    EXPECT_EQ(fix("cat deps/*", {"--from", first, "--no-apply"}).out, "a\nb\n");
    EXPECT_EQ(fix("ls -A ~ | grep -x h || true; test ! -e deps").out, "");
}

TEST_P(Continuing, ACheckoutThatHasMovedOnIsMergedOrTheConflictsAreNamed) {
    fix("sed -i s/^100/agent/ long.txt; echo agent > code.txt; echo agent > deps.lock; touch a.log", {"--no-apply"});
    scene.shell("echo user > code.txt; echo user > deps.lock; sed -i 1s/1/user/ long.txt; git commit -qam user");
    const Finished stopped = try_fix("echo started", carry_on);
    EXPECT_EQ(stopped.out, "");
    EXPECT_THAT(stopped.err, HasSubstr("conflict with the checkout's: code.txt, deps.lock"));
    scene.shell("git checkout -q HEAD~ code.txt deps.lock; touch a.log; git add -f a.log");
    EXPECT_THAT(try_fix("true", carry_on).err, HasSubstr("a.log, which git now tracks"));
    scene.shell("git rm -qf a.log");
    EXPECT_EQ(fix("grep '[a-z]' long.txt", carry_on).out, "user\nagent\n");
}

TEST_P(Continuing, WhatWasKeptIsHostile) {
    scene.environment["API_TOKEN"] = "made-up-9d8c7b6a5f4e3d2c";
    scene.shell("echo .claude/ >> .git/info/exclude");
    try_fix(R"(git config --global alias.a b; git config alias.c d; mkdir -p ~/.claude .claude deps
        touch {~,.}/.claude/settings.json ~/.claude.json ~/fine CLAUDE.md later.txt; echo fixed > deps/a; echo $API_TOKEN > ~/fine; false)",
            {"--env", "API_TOKEN"});
    const Finished run = try_fix(
        "git config --get-regexp alias || true; grep -c made-up ~/fine || true; cat deps/a; ls {~,.}/.claude/* "
        "~/.claude.json *.md later.txt || touch new",
        {"--from", run_id(), "--protect", "later.txt", "--check", "cat deps/a ~/fine"});
    EXPECT_EQ(run.out, "0\nfixed\n");
    EXPECT_THAT(run.err, HasSubstr("did not bring back the edits to CLAUDE.md, later.txt"));
    EXPECT_EQ(scene.run_json()["outcome"], "check_failed");
    EXPECT_EQ(scene.try_shell("grep -r made-up ~/.local/state/cordon/continue").status, 1);
}

TEST_P(Continuing, AnEditThatIsNoLongerProtectedComesBackAndAHoldStays) {
    fix("echo notes > CLAUDE.md");
    fix("true", {"--continue", "--protect", "!CLAUDE.md"});
    EXPECT_EQ(status(), "?? CLAUDE.md\n");
    scene.shell("git checkout -qb other; touch other; git add other; git commit -qm other; git checkout -q main");
    EXPECT_EQ(try_fix("git checkout -q other").status, 125);
    EXPECT_THAT(try_fix("true", carry_on).err, HasSubstr("the patch is held"));
}

TEST_P(Continuing, AnotherBranchOrAWiderPolicyTakesFrom) {
    EXPECT_THAT(try_fix("true", carry_on).err, HasSubstr("nothing to continue"));
    const Options wider{"--continue", "--allow-host", "docs.rs"};
    fix("touch ~/a", {"--allow-host", "docs.rs"});
    const std::string first = run_id();
    EXPECT_THAT(try_fix("true", carry_on).err,
                AllOf(HasSubstr("wider policy"), HasSubstr("docs.rs"), HasSubstr("--from " + first)));
    scene.shell("git checkout -qb other");
    EXPECT_THAT(try_fix("true", wider).err, AllOf(HasSubstr("the branch main"), HasSubstr("--from " + first)));
    EXPECT_THAT(fix("ls ~/a; curl -s https://docs.rs/", {"--from", first}).out, HasSubstr("host not allowed"));
    fix("ls ~/a", wider);
}

TEST_P(Continuing, ANewRefusalNarrowsThePolicyAndDroppingOneDoesNot) {
    fix("touch ~/a", {"--allow-tool", "!WebFetch"});
    fix("ls ~/a", carry_on);
    EXPECT_THAT(try_fix("true", {"--continue", "--allow-tool", "!Bash"}).err,
                HasSubstr("wider policy, with the tool Bash"));
    EXPECT_THAT(try_fix("true", {"--continue", "--allow-host", "!docs.rs"}).err, HasSubstr("the host docs.rs"));
}

TEST_P(Continuing, TheCheckSeesAnEditToAFileThatHoldsASecretAndCarryingOnSaysItIsLeftOut) {
    scene.environment["MY_API_KEY"] = "made-up-4f7e2a9c1b8d6e305f7a";
    scene.shell("echo key=$MY_API_KEY > settings.sh");
    const Options options{"--env", "MY_API_KEY", "--check", ". ./settings.sh; test $key = $MY_API_KEY"};
    EXPECT_NE(try_fix("echo exit 1 >> settings.sh", options).status, 0);
    EXPECT_EQ(scene.shell("wc -l < settings.sh"), "1\n");
    EXPECT_THAT(try_fix("true", {"--env", "MY_API_KEY", "--from", run_id()}).err,
                HasSubstr("settings.sh, which hold a secret"));
    fix("echo true >> settings.sh", options);
    EXPECT_EQ(scene.shell("wc -l < settings.sh"), "2\n");
}

TEST_P(Continuing, WhatIsKeptIsPrivateShowsInRunsAndExpires) {
    fix("mkdir -p deps/locked; echo a > deps/locked/a; chmod 0 deps/locked");
    const std::string kept = "~/.local/state/cordon/continue";
    EXPECT_EQ(scene.shell("stat -c %a " + kept + "; find " + kept + " ! -user $(id -u)"), "700\n");
    EXPECT_EQ(json::parse(scene.cordon({"runs", "--json"}).out)[0]["can_continue"], true);
    scene.shell("touch -d '8 days ago' " + kept + "/*");
    EXPECT_THAT(try_fix("true", carry_on).err, HasSubstr("nothing to continue"));
    fix("touch ~/a");
    EXPECT_EQ(scene.shell("cordon runs clean --older-than 0; ls " + kept), "");
}

TEST_P(Continuing, ItRescuesARunThatMetItsTimeLimitOrWasKilled) {
    EXPECT_EQ(try_fix("echo half > code.txt; touch ~/a; sleep 30", {"--timeout", "1s"}).status, 124);
    kill_at(carry_on, "touch ~/b second; echo here; sleep 30", "none");
    scene.shell("sleep 0.2");
    fix("ls ~/a ~/b", carry_on);
    EXPECT_EQ(status(), " M code.txt\n?? second\n");
}

TEST_P(Continuing, ClaudesConversationGoesOnAndHearsOfTheFailedCheck) {
    add_claude();
    EXPECT_THAT(scene.cordon({"claude", "--continue", "go on"}).err, HasSubstr("nothing to continue"));
    EXPECT_EQ(model.requests().size(), 0);
    const auto bash = [](const char* command) {
        return json::array({{{"tool", "Bash"}, {"input", {{"command", command}}}}});
    };
    model.play({bash("echo wrong > code.txt"), json::array({{{"text", "First try."}}}),
                bash("sed -i s/wrong/fixed/ code.txt")});
    Options words{"claude", "--mode", "fix", "--check", "echo expected-fixed; grep fixed code.txt", "the first prompt"};
    EXPECT_EQ(scene.cordon(words).status, 1);
    EXPECT_THAT(model.requests()[0]["body"].get<std::string>(), HasSubstr("grep fixed code.txt"));
    words.back() = "--continue";
    const Finished second = scene.cordon(words);
    EXPECT_EQ(second.status, 0) << second.err;
    EXPECT_THAT(
        model.requests().back()["body"].get<std::string>(),
        AllOf(HasSubstr("the first prompt"), HasSubstr("First try."), HasSubstr("output:\\n\\nexpected-fixed")));
    EXPECT_EQ(scene.shell("cat code.txt"), "fixed\n");
}

TEST_P(Continuing, TheCommandThatClaudePrintsResumesAReview) {
    add_claude();
    const std::string id =
        json::parse(scene.cordon({"claude", "the first prompt", "--", "--output-format", "json"}).out)["session_id"];
    scene.cordon({"claude", "another conversation"});
    const Finished run = scene.cordon({"claude", "and now?", "--", "--resume", id});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(model.requests().back()["body"].get<std::string>(),
                AllOf(HasSubstr("the first prompt"), Not(HasSubstr("another conversation"))));
}

TEST_P(Continuing, AFileThatIsNoLongerIgnoredJoinsThePatch) {
    try_fix("mkdir -p deps in/deps; echo a > deps/a; echo b > in/deps/b; touch kept.log; false");
    fix("sed -i /deps/d .gitignore", carry_on);
    EXPECT_EQ(scene.shell("cat deps/a in/deps/b; test ! -e kept.log"), "a\nb\n");
}

TEST_P(Continuing, AForgottenCheckIsNamedAndASecretInANameIsNotKept) {
    scene.environment["API_TOKEN"] = "made-up-9d8c7b6a5f4e3d2c";
    try_fix("touch new ~/plain ~/a$API_TOKEN", {"--env", "API_TOKEN", "--check", "test ! -e new"});
    scene.environment.erase("API_TOKEN");
    const Finished run = try_fix("ls ~", {"--from", run_id()});
    EXPECT_THAT(run.out, AllOf(HasSubstr("plain"), Not(HasSubstr("made-up"))));
    EXPECT_THAT(run.err, HasSubstr("the earlier run had a check"));
}

TEST_P(Continuing, AForgottenCheckDoesNotApplyWhatItRefused) {
    try_fix("touch bad", {"--check", "test ! -e bad"});
    const Finished forgot = try_fix("true", carry_on);
    EXPECT_EQ(forgot.status, 125);
    EXPECT_THAT(forgot.err, HasSubstr("give the same check again"));
    EXPECT_EQ(scene.shell("test ! -e bad; echo absent"), "absent\n");
    fix("mv bad good", {"--continue", "--check", "test ! -e bad"});
    fix("touch ignored.log", {"--continue", "--check", "true"});
    fix("echo more > good", carry_on);
    EXPECT_EQ(scene.shell("cat good"), "more\n");
}

TEST_P(Continuing, AnEditThatCannotComeBackIsNamedAndStopsNothing) {
    scene.environment["DEPLOY_TOKEN"] = "made-up-0123456789abcdef";
    const Options held{"--env", "DEPLOY_TOKEN", "--no-apply"};
    try_fix("echo half > code.txt; echo $DEPLOY_TOKEN > private; chmod 600 private; echo > made.tmp", held);
    scene.shell("echo '*.tmp' >> .git/info/exclude");
    const Finished run = fix("cat code.txt", {"--env", "DEPLOY_TOKEN", "--continue"});
    EXPECT_EQ(run.out, "half\n");
    EXPECT_THAT(run.err, AllOf(HasSubstr("private"), HasSubstr("made.tmp")));
}

TEST_P(Continuing, NorDoesAPathThatGitHasComeToIgnore) {
    try_fix("echo half > code.txt; echo '*.pyc' >> .gitignore; echo > made.tmp; mkdir -p out/empty; false");
    scene.shell("printf '*.tmp\\nout/\\n' >> .git/info/exclude");
    const Finished run = fix("cat code.txt", carry_on);
    EXPECT_EQ(run.out, "half\n");
    EXPECT_THAT(run.err, AllOf(HasSubstr("made.tmp"), HasSubstr("out/empty")));
}

}  // namespace
}  // namespace cordon::test
